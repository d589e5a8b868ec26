#include "benchmarks/pipeline/composed_job.hpp"

#if CUDAIMAGE_HAVE_NVJPEG && CUDAIMAGE_HAVE_NPP
#include <deque>
#include <iostream>

#include "benchmarks/npp.hpp"
#include "benchmarks/nvjpeg.hpp"
#include "benchmarks/nvjpeg_encoder.hpp"
#include "benchmarks/pipeline/launch.hpp"
#include "kernels/bilateral/bilateral.hpp"
#include "tests/support/expected_jpeg.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

struct Arrangement {
  const char* decoder;
  nvjpegBackend_t backend;
  int threads, batch;

  std::string name() const {
    return std::string("nvJPEG (") + decoder + ") and NPP, " + std::to_string(threads) +
           " threads, batches of " + std::to_string(batch);
  }
};

// nvJPEG takes the Huffman codes to the GPU only in large batches.
constexpr Arrangement kArrangements[] = {{"hardware", NVJPEG_BACKEND_HARDWARE, 4, 28},
                                         {"hardware", NVJPEG_BACKEND_HARDWARE, 8, 7},
                                         {"hardware", NVJPEG_BACKEND_HARDWARE, 12, 14},
                                         {"GPU Huffman", NVJPEG_BACKEND_GPU_HYBRID, 4, 112}};

NppiSize size_of(const ComponentView& plane) { return {plane.width, plane.height}; }
int step_of(const ComponentView& plane) { return static_cast<int>(plane.stride); }

// One thread's stream, states and pictures, all made beforehand.
class Worker {
 public:
  Worker(nvjpegHandle_t library, int batch, const ImageLayout& frame)
      : library_(library),
        batch_(batch),
        frame_(frame),
        half_(ImageLayout::aligned(frame.format, frame.width / 2, frame.height / 2)) {
    nvjpeg::check(nvjpegDecodeBatchedInitialize(library_, state_.get(), batch_, 1, NVJPEG_OUTPUT_YUV));
    stream_->fill(decoded_.data(), 128, decoded_.capacity());
    stream_->synchronize();
  }

  // Runs one batch from file `first` on, and returns the last result.
  std::span<const uint8_t> run(const std::vector<test::Bytes>& clip, size_t first) {
    check_cuda(cudaSetDevice(0), "cudaSetDevice");  // a new thread has no context
    std::vector<const uint8_t*> files(batch_);
    std::vector<size_t> sizes(batch_);
    std::vector<nvjpegImage_t> targets(batch_);
    for (int slot = 0; slot < batch_; ++slot) {
      const test::Bytes& file = clip[(first + slot) % clip.size()];
      files[slot] = file.data();
      sizes[slot] = file.size();
      targets[slot] = nvjpeg::planes_of(decoded(slot));
    }
    nvjpeg::check(nvjpegDecodeBatched(library_, state_.get(), files.data(), sizes.data(), targets.data(),
                                      stream_->handle()));
    std::span<const uint8_t> result;
    for (int slot = 0; slot < batch_; ++slot) {
      for (int plane = 0; plane < 3; ++plane) filter(decoded(slot), plane);
      result = encode_();
    }
    return result;
  }

 private:
  static constexpr NppiSize kMedianWindow{3, 3};

  // The median reads around its plane, so the frames have a spare one on each side.
  ImageView decoded(int slot) const { return frame_.view(decoded_.data() + (1 + slot) * frame_bytes_); }

  size_t median_scratch_bytes() const {
    Npp32u bytes = 0;
    check_npp(
        nppiFilterMedianGetBufferSize_8u_C1R_Ctx({frame_.width, frame_.height}, kMedianWindow, &bytes, npp_),
        "nppiFilterMedianGetBufferSize");
    return bytes;
  }

  void filter(const ImageView& frame, int plane) {
    constexpr BilateralSettings kBilateral;
    const ComponentView source = frame.component(plane);
    const ComponentView median = frame_.view(median_.data()).component(plane);
    const ComponentView smooth = frame_.view(smooth_.data()).component(plane);
    const ComponentView half = half_.view(halved_.data()).component(plane);
    const NppiSize size = size_of(source);
    check_npp(nppiFilterMedian_8u_C1R_Ctx(source.data, step_of(source), median.data, step_of(median), size,
                                          kMedianWindow, {1, 1}, median_scratch_.data(), npp_),
              "nppiFilterMedian");
    check_npp(
        nppiFilterBilateralGaussBorder_8u_C1R_Ctx(
            median.data, step_of(median), size, {0, 0}, smooth.data, step_of(smooth), size, kBilateral.radius,
            1, static_cast<float>(kBilateral.sigma_color * kBilateral.sigma_color),
            static_cast<float>(kBilateral.sigma_space * kBilateral.sigma_space), NPP_BORDER_REPLICATE, npp_),
        "nppiFilterBilateralGaussBorder");
    check_npp(nppiResize_8u_C1R_Ctx(smooth.data, step_of(smooth), size, {0, 0, size.width, size.height},
                                    half.data, step_of(half), size_of(half), {0, 0, half.width, half.height},
                                    NPPI_INTER_SUPER, npp_),
              "nppiResize");
  }

  nvjpegHandle_t library_;
  int batch_;
  ImageLayout frame_, half_;
  size_t frame_bytes_ = round_up<size_t>(frame_.size, 256);
  std::shared_ptr<Stream> stream_ = std::make_shared<Stream>(Backend::Cuda);
  NppStreamContext npp_ = npp_context(*stream_);
  Buffer decoded_{Memory::Device, (batch_ + 2) * frame_bytes_};
  Buffer median_{Memory::Device, frame_.size}, smooth_{Memory::Device, frame_.size};
  Buffer halved_{Memory::Device, half_.size};
  Buffer median_scratch_{Memory::Device, median_scratch_bytes()};
  nvjpeg::Owned<nvjpegJpegState> state_ =
      nvjpeg::create(nvjpegJpegStateDestroy, nvjpegJpegStateCreate, library_);
  EncodeCall encode_ = nvjpeg_encoder(half_.view(halved_.data()), {}, stream_);
};

// The windows, the borders and the rounding differ, so only the mean can be close.
void require_close(const ImageView& result, const ImageView& expected) {
  constexpr double kLargestMeanDifference = 3;
  if (result.width != expected.width || result.height != expected.height)
    throw std::runtime_error("nvJPEG and NPP gave a picture of another size");
  for (int index = 0; index < 3; ++index) {
    const ComponentView theirs = result.component(index), ours = expected.component(index);
    double sum = 0;
    for (int y = 0; y < ours.height; ++y) {
      for (int x = 0; x < ours.width; ++x) sum += std::abs(*theirs.at(x, y) - *ours.at(x, y));
    }
    if (const double mean = sum / ours.width / ours.height; mean > kLargestMeanDifference)
      throw std::runtime_error("nvJPEG and NPP differ from the plugin by " + std::to_string(mean));
  }
}

// `expected` is the plugin's result for the first file.
double frames_a_second(const Arrangement& arrangement, const std::vector<test::Bytes>& clip,
                       const ImageLayout& frame, const test::Picture& expected) {
  const int batch = arrangement.batch;
  const nvjpeg::Owned<nvjpegHandle> library = nvjpeg::open_library(arrangement.backend);
  std::deque<Worker> workers;
  for (int thread = 0; thread < arrangement.threads; ++thread)
    workers.emplace_back(library.get(), batch, frame);
  std::vector<size_t> batches_run(arrangement.threads);
  const auto work = [&](int thread) { workers[thread].run(clip, batch * batches_run[thread]++); };
  constexpr double kManyBatchesUs = 1e6;
  const double rate = batch * per_second(arrangement.threads, work, kManyBatchesUs);
  const size_t ends_on_first_file = (clip.size() - 1) * (batch - 1);
  require_close(test::reference_decode(workers.back().run(clip, ends_on_first_file), Format::I420).view(),
                expected.view());
  return rate;
}

}  // namespace

void add_composed_job(Row& row, const std::vector<test::Bytes>& clip) {
  const ImageLayout frame = test::reference_decode(clip[0], Format::I420).layout();
  for (const test::Bytes& file : clip) {
    if (test::reference_decode(file, Format::I420).layout() != frame)
      throw std::runtime_error("the clip's frames differ in size");
  }
  const test::Picture expected =
      test::reference_decode(test::expected_jpeg(filtered_by_main_job("cpu", clip[0]).view()), Format::I420);
  for (const Arrangement& arrangement : kArrangements) {
    try {
      const double rate = frames_a_second(arrangement, clip, frame, expected);
      std::cerr << "tried " << arrangement.name() << ": " << static_cast<int>(rate) << " /s\n";
      if (rate < row.peer.value_or(0)) continue;
      row.peer_name = arrangement.name();
      row.peer = rate;
    } catch (const nvjpeg::Refused& refusal) {
      cudaGetLastError();
      std::cerr << "tried " << arrangement.name() << ": " << refusal.what() << "\n";
    }
  }
}

}  // namespace cudaimage::bench
#else
void cudaimage::bench::add_composed_job(Row&, const std::vector<test::Bytes>&) {}
#endif
