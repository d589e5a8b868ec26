#include "benchmarks/decode/nvjpeg_decoder.hpp"

#if CUDAIMAGE_HAVE_NVJPEG
#include <nvjpeg.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "kernels/core/stream.hpp"

namespace cudaimage::bench {
namespace {

// A backend that this GPU lacks, or that does not take the file.
struct Refused : std::exception {};

void check(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS) throw Refused();
}

template <class Object>
using Owned = std::unique_ptr<Object, nvjpegStatus_t (*)(Object*)>;

// Calls make(arguments..., &object).
template <class Object, class Make, class... Arguments>
Owned<Object> create(nvjpegStatus_t (*destroy)(Object*), Make make, Arguments... arguments) {
  Object* object = nullptr;
  check(make(arguments..., &object));
  return {object, destroy};
}

// Made once for each backend, since that takes longer than any row.
template <nvjpegBackend_t kBackend>
nvjpegHandle_t library() {
  static nvjpegHandle_t handle = nullptr;
  if (!handle) check(nvjpegCreateEx(kBackend, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, &handle));
  return handle;
}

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

nvjpegImage_t image_at(const ImageLayout& output, uint8_t* memory) {
  nvjpegImage_t image{};
  for (int plane = 0; plane < format_info(output.format).plane_count; ++plane) {
    image.channel[plane] = memory + output.offsets[plane];
    image.pitch[plane] = output.strides[plane];
  }
  return image;
}

double time_batch(nvjpegHandle_t handle, int batch, std::span<const uint8_t> file,
                  const ImageLayout& output) {
  Stream stream(Backend::Cuda);
  const Buffer pixels(Memory::Device, batch * output.size);
  const std::vector<const uint8_t*> files(batch, file.data());
  const std::vector<size_t> sizes(batch, file.size());
  std::vector<nvjpegImage_t> images(batch);
  for (int index = 0; index < batch; ++index)
    images[index] = image_at(output, pixels.data() + index * output.size);
  const auto state = create(nvjpegJpegStateDestroy, nvjpegJpegStateCreate, handle);
  check(nvjpegDecodeBatchedInitialize(handle, state.get(), batch, 1, format_of(output)));
  const auto decode = [&] {
    check(
        nvjpegDecodeBatched(handle, state.get(), files.data(), sizes.data(), images.data(), stream.handle()));
  };
  return best_us(stream, decode) / batch;
}

// Only this interface decodes a single frame's Huffman codes on the GPU.
double time_gpu_huffman_frame(std::span<const uint8_t> file, const ImageLayout& output) {
  nvjpegHandle_t handle = library<NVJPEG_BACKEND_GPU_HYBRID>();
  Stream stream(Backend::Cuda);
  const Buffer pixels(Memory::Device, output.size);
  nvjpegImage_t image = image_at(output, pixels.data());
  const auto decoder = create(nvjpegDecoderDestroy, nvjpegDecoderCreate, handle, NVJPEG_BACKEND_GPU_HYBRID);
  const auto pinned = create(nvjpegBufferPinnedDestroy, nvjpegBufferPinnedCreate, handle, nullptr);
  const auto device = create(nvjpegBufferDeviceDestroy, nvjpegBufferDeviceCreate, handle, nullptr);
  const auto state = create(nvjpegJpegStateDestroy, nvjpegDecoderStateCreate, handle, decoder.get());
  const auto parsed = create(nvjpegJpegStreamDestroy, nvjpegJpegStreamCreate, handle);
  const auto parameters = create(nvjpegDecodeParamsDestroy, nvjpegDecodeParamsCreate, handle);
  check(nvjpegStateAttachPinnedBuffer(state.get(), pinned.get()));
  check(nvjpegStateAttachDeviceBuffer(state.get(), device.get()));
  check(nvjpegDecodeParamsSetOutputFormat(parameters.get(), format_of(output)));
  return best_us(stream, [&] {
    check(nvjpegJpegStreamParse(handle, file.data(), file.size(), 0, 0, parsed.get()));
    check(nvjpegDecodeJpeg(handle, decoder.get(), state.get(), parsed.get(), &image, parameters.get(),
                           stream.handle()));
  });
}

std::optional<PeerTime> quicker(const std::function<double()>& hardware,
                                const std::function<double()>& gpu_huffman) {
  std::optional<PeerTime> best;
  for (const auto& [name, time] :
       {std::pair("nvJPEG, hardware", hardware), {"nvJPEG, GPU Huffman", gpu_huffman}}) {
    try {
      const double microseconds = time();
      if (!best || microseconds < best->microseconds) best = {name, microseconds};
    } catch (const Refused&) {
      cudaGetLastError();
    }
  }
  return best;
}

}  // namespace

std::optional<PeerTime> time_nvjpeg_frame(std::span<const uint8_t> file, const ImageLayout& output) {
  return quicker([&] { return time_batch(library<NVJPEG_BACKEND_HARDWARE>(), 1, file, output); },
                 [&] { return time_gpu_huffman_frame(file, output); });
}

std::optional<PeerTime> time_nvjpeg_batches(std::span<const uint8_t> file, const ImageLayout& output) {
  // Eight frames for each of an H100's engines; and enough that nvJPEG takes the Huffman codes to the GPU.
  constexpr int kHardwareBatch = 56, kGpuHuffmanBatch = 112;
  return quicker(
      [&] { return time_batch(library<NVJPEG_BACKEND_HARDWARE>(), kHardwareBatch, file, output); },
      [&] { return time_batch(library<NVJPEG_BACKEND_GPU_HYBRID>(), kGpuHuffmanBatch, file, output); });
}

}  // namespace cudaimage::bench
#else
namespace cudaimage::bench {

std::optional<PeerTime> time_nvjpeg_frame(std::span<const uint8_t>, const ImageLayout&) { return {}; }
std::optional<PeerTime> time_nvjpeg_batches(std::span<const uint8_t>, const ImageLayout&) { return {}; }

}  // namespace cudaimage::bench
#endif
