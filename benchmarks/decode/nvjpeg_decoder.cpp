#include "benchmarks/decode/nvjpeg_decoder.hpp"

#if CUDAIMAGE_HAVE_NVJPEG
#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "benchmarks/nvjpeg.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::bench {
namespace {

using namespace nvjpeg;

// A call takes milliseconds, so few are timed. The best one counts, which favours the peer.
double best_us(Stream& stream, const std::function<void()>& enqueue) {
  using Clock = std::chrono::steady_clock;
  constexpr int kFewestCalls = 2;
  constexpr auto kBudget = std::chrono::milliseconds(15);
  auto best = Clock::duration::max();
  const auto begin = Clock::now();
  for (int call = 0; call < kFewestCalls || Clock::now() - begin < kBudget; ++call) {
    const auto start = Clock::now();
    enqueue();
    stream.synchronize();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(best).count();
}

nvjpegOutputFormat_t format_of(const ImageLayout& output) {
  return output.format == Format::RGB ? NVJPEG_OUTPUT_RGBI : NVJPEG_OUTPUT_YUV;
}

// Makes `backend` from `arguments` on first use.
template <class Backend, class... Arguments>
std::optional<PeerTime> time_backend(const char* name, std::shared_ptr<Backend>& backend,
                                     std::span<const uint8_t> file, const ImageLayout& output,
                                     Arguments... arguments) {
  try {
    if (!backend) backend = std::make_shared<Backend>(arguments...);
    return PeerTime{name, backend->time(file, output)};
  } catch (const Refused&) {
    cudaGetLastError();
    return std::nullopt;
  }
}

}  // namespace

class NvjpegDecoder::Batched {
 public:
  Batched(nvjpegBackend_t backend, int batch) : batch_(batch), library_(open_library(backend)) {}

  double time(std::span<const uint8_t> file, const ImageLayout& output) {
    pixels_.reserve(batch_ * output.size);
    const std::vector<const uint8_t*> files(batch_, file.data());
    const std::vector<size_t> sizes(batch_, file.size());
    std::vector<nvjpegImage_t> images(batch_);
    for (int index = 0; index < batch_; ++index)
      images[index] = planes_of(output.view(pixels_.data() + index * output.size));
    if (format_ != format_of(output)) {
      check(nvjpegDecodeBatchedInitialize(library_.get(), state_.get(), batch_, 1, format_of(output)));
      format_ = format_of(output);
    }
    const auto decode = [&] {
      check(nvjpegDecodeBatched(library_.get(), state_.get(), files.data(), sizes.data(), images.data(),
                                stream_.handle()));
    };
    return best_us(stream_, decode) / batch_;
  }

 private:
  int batch_;
  Stream stream_{Backend::Cuda};
  Scratch pixels_{stream_};
  Owned<nvjpegHandle> library_;
  Owned<nvjpegJpegState> state_ = create(nvjpegJpegStateDestroy, nvjpegJpegStateCreate, library_.get());
  std::optional<nvjpegOutputFormat_t> format_;
};

// Only this interface decodes a single frame's Huffman codes on the GPU.
class NvjpegDecoder::Decoupled {
 public:
  Decoupled() {
    check(nvjpegStateAttachPinnedBuffer(state_.get(), pinned_.get()));
    check(nvjpegStateAttachDeviceBuffer(state_.get(), device_.get()));
  }

  double time(std::span<const uint8_t> file, const ImageLayout& output) {
    pixels_.reserve(output.size);
    nvjpegImage_t image = planes_of(output.view(pixels_.data()));
    check(nvjpegDecodeParamsSetOutputFormat(parameters_.get(), format_of(output)));
    return best_us(stream_, [&] {
      check(nvjpegJpegStreamParse(handle_, file.data(), file.size(), 0, 0, parsed_.get()));
      check(nvjpegDecodeJpeg(handle_, decoder_.get(), state_.get(), parsed_.get(), &image, parameters_.get(),
                             stream_.handle()));
    });
  }

 private:
  Stream stream_{Backend::Cuda};
  Scratch pixels_{stream_};
  Owned<nvjpegHandle> library_ = open_library(NVJPEG_BACKEND_GPU_HYBRID);
  nvjpegHandle_t handle_ = library_.get();
  Owned<nvjpegJpegDecoder> decoder_ =
      create(nvjpegDecoderDestroy, nvjpegDecoderCreate, handle_, NVJPEG_BACKEND_GPU_HYBRID);
  Owned<nvjpegBufferPinned> pinned_ =
      create(nvjpegBufferPinnedDestroy, nvjpegBufferPinnedCreate, handle_, nullptr);
  Owned<nvjpegBufferDevice> device_ =
      create(nvjpegBufferDeviceDestroy, nvjpegBufferDeviceCreate, handle_, nullptr);
  Owned<nvjpegJpegState> state_ =
      create(nvjpegJpegStateDestroy, nvjpegDecoderStateCreate, handle_, decoder_.get());
  Owned<nvjpegJpegStream> parsed_ = create(nvjpegJpegStreamDestroy, nvjpegJpegStreamCreate, handle_);
  Owned<nvjpegDecodeParams> parameters_ =
      create(nvjpegDecodeParamsDestroy, nvjpegDecodeParamsCreate, handle_);
};

std::optional<PeerTime> NvjpegDecoder::time_frame(std::span<const uint8_t> file, const ImageLayout& output) {
  const auto hardware =
      time_backend("nvJPEG, hardware", hardware_frames_, file, output, NVJPEG_BACKEND_HARDWARE, 1);
  const auto gpu_huffman = time_backend("nvJPEG, GPU Huffman", gpu_huffman_frames_, file, output);
  return hardware && (!gpu_huffman || hardware->microseconds < gpu_huffman->microseconds) ? hardware
                                                                                          : gpu_huffman;
}

std::optional<PeerTime> NvjpegDecoder::time_batches(std::span<const uint8_t> file,
                                                    const ImageLayout& output) {
  // Eight frames for each of an H100's engines; and enough that nvJPEG takes the Huffman codes to the GPU.
  constexpr int kHardwareBatch = 56, kGpuHuffmanBatch = 112;
  const auto hardware = time_backend("nvJPEG, hardware, batched", hardware_batches_, file, output,
                                     NVJPEG_BACKEND_HARDWARE, kHardwareBatch);
  return hardware ? hardware
                  : time_backend("nvJPEG, GPU Huffman, batched", gpu_huffman_batches_, file, output,
                                 NVJPEG_BACKEND_GPU_HYBRID, kGpuHuffmanBatch);
}

}  // namespace cudaimage::bench
#else
namespace cudaimage::bench {

std::optional<PeerTime> NvjpegDecoder::time_frame(std::span<const uint8_t>, const ImageLayout&) { return {}; }
std::optional<PeerTime> NvjpegDecoder::time_batches(std::span<const uint8_t>, const ImageLayout&) {
  return {};
}

}  // namespace cudaimage::bench
#endif
