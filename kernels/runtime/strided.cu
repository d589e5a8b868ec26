#include <cstring>

#include "kernels/runtime/kernel.cuh"
#include "kernels/runtime/parallel.hpp"
#include "kernels/runtime/rows.hpp"
#include "kernels/runtime/strided.hpp"

namespace cudaimage {
namespace {

constexpr unsigned kThreads = 256;

struct StridedCopy {
  Plane to;
  StridedSamples from;
  int width, height, channels, sample_bytes;

  size_t row_bytes() const { return size_t{1} * width * channels * sample_bytes; }
  bool has_whole_rows() const {
    return from.pixel_stride == ptrdiff_t{channels} * sample_bytes &&
           (channels == 1 || from.channel_stride == sample_bytes);
  }

  CUDAIMAGE_HOST_DEVICE void copy_pixel(ptrdiff_t x, ptrdiff_t y) const {
    const uint8_t* sample = from.data + y * from.row_stride + x * from.pixel_stride;
    uint8_t* next = to.data + y * to.stride + x * channels * sample_bytes;
    for (int channel = 0; channel < channels; ++channel) {
      for (int byte = 0; byte < sample_bytes; ++byte) *next++ = sample[channel * from.channel_stride + byte];
    }
  }
};

struct CopyPixels : Stage<kThreads> {
  __device__ static void run(const StridedCopy& copy) {
    const ptrdiff_t index = ptrdiff_t{blockIdx.x} * kThreads + threadIdx.x, y = index / copy.width;
    if (y < copy.height) copy.copy_pixel(index - y * copy.width, y);
  }
};

StridedCopy strided_copy(const ImageView& to, const StridedSamples& from) {
  return {to.planes[0], from, to.width, to.height, to.info().component_count, to.info().sample_bytes};
}

}  // namespace

void copy_on_host(const ImageView& to, const StridedSamples& from) {
  const StridedCopy copy = strided_copy(to, from);
  constexpr size_t kBytesWorthAThread = size_t{1} << 20;
  const auto grain = static_cast<int>(divide_up(kBytesWorthAThread, copy.row_bytes()));
  parallel_for(copy.height, grain, [&](int begin, int end) {
    const StridedCopy own = copy;  // which the stores cannot alias
    for (ptrdiff_t y = begin; y < end; ++y) {
      if (own.has_whole_rows()) {
        std::memcpy(own.to.data + y * own.to.stride, own.from.data + y * own.from.row_stride,
                    own.row_bytes());
      } else {
        for (int x = 0; x < own.width; ++x) own.copy_pixel(x, y);
      }
    }
  });
}

void copy_strided(const ImageView& to, const StridedSamples& from, Stream& stream) {
  if (!stream.on_gpu()) return copy_on_host(to, from);
  if (!from.on_device) {
    const ImageLayout layout = ImageLayout::aligned(to.format, to.width, to.height);
    const PooledBuffer staging = stream.pool().take(Memory::Pinned, layout.size);
    copy_on_host(layout.view(staging->data()), from);
    stream.hold(staging);
    return stream.copy(to.planes[0].data, staging->data(), layout.size);
  }
  const StridedCopy copy = strided_copy(to, from);
  if (copy.has_whole_rows()) {
    const Plane rows{const_cast<uint8_t*>(from.data), from.row_stride};
    return launch_row_copy({copy.to, rows, copy.row_bytes(), to.height}, stream);
  }
  const auto blocks = static_cast<unsigned>(divide_up<size_t>(size_t{1} * to.width * to.height, kThreads));
  launch(stream, kernel_of<CopyPixels>(), {blocks, kThreads}, copy);
}

}  // namespace cudaimage
