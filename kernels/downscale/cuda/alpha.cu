#include "kernels/downscale/alpha.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kThreads = 128;
constexpr int kPixels = 4;  // for each thread
constexpr int kPixelBytes = 4;

struct AlphaJob {
  Plane input, output;
  int width, alpha_shift;
};

template <AlphaStep kStep>
struct AlphaStage : Stage<kThreads> {
  __device__ static void run(const AlphaJob& job) {
    const auto x = static_cast<int>((blockIdx.y * kThreads + threadIdx.x) * kPixels);
    if (x >= job.width) return;
    const ptrdiff_t row = blockIdx.x;
    const uint8_t* from = job.input.data + row * job.input.stride + x * kPixelBytes;
    uint8_t* to = job.output.data + row * job.output.stride + x * kPixelBytes;
    const auto changed = [&](uint32_t pixel) {
      return kStep == AlphaStep::Premultiply ? premultiplied(pixel, job.alpha_shift)
                                             : unpremultiplied(pixel, job.alpha_shift);
    };
    if (x + kPixels <= job.width && is_aligned(from, sizeof(uint4)) && is_aligned(to, sizeof(uint4))) {
      const uint4 pixels = *reinterpret_cast<const uint4*>(from);
      *reinterpret_cast<uint4*>(to) = {changed(pixels.x), changed(pixels.y), changed(pixels.z),
                                       changed(pixels.w)};
      return;
    }
    for (int first = 0; first < min(kPixels, job.width - x) * kPixelBytes; first += kPixelBytes) {
      uint32_t pixel = 0;
      for (int byte = 0; byte < kPixelBytes; ++byte) pixel |= uint32_t{from[first + byte]} << 8 * byte;
      pixel = changed(pixel);
      for (int byte = 0; byte < kPixelBytes; ++byte)
        to[first + byte] = static_cast<uint8_t>(pixel >> 8 * byte);
    }
  }
};

}  // namespace

void apply_alpha_on_gpu(AlphaStep step, const ImageView& input, const ImageView& output, Stream& stream) {
  // Rows go first in the grid, where it has no limit of 65535.
  const dim3 grid(input.height, divide_up(input.width, kThreads * kPixels));
  launch(stream,
         step == AlphaStep::Premultiply ? kernel_of<AlphaStage<AlphaStep::Premultiply>>()
                                        : kernel_of<AlphaStage<AlphaStep::Unpremultiply>>(),
         {grid, kThreads}, {input.planes[0], output.planes[0], input.width, alpha_shift_of(input)});
}

}  // namespace cudaimage::scaling
