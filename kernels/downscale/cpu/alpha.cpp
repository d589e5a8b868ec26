#include "kernels/downscale/alpha.hpp"

#include <cstring>

#include "kernels/runtime/parallel.hpp"

namespace cudaimage::scaling {
namespace {

uint32_t pixel_at(const uint8_t* row, int x) {
  uint32_t pixel = 0;
  std::memcpy(&pixel, row + x * sizeof(pixel), sizeof(pixel));
  return pixel;
}

template <auto kChange>
CUDAIMAGE_VECTORIZED void change_row(const uint8_t* from, uint8_t* to, int width, int alpha_shift) {
  for (int x = 0; x < width; ++x) {
    const uint32_t pixel = kChange(pixel_at(from, x), alpha_shift);
    std::memcpy(to + x * sizeof(pixel), &pixel, sizeof(pixel));
  }
}

CUDAIMAGE_VECTORIZED uint32_t common_bits(const uint8_t* row, int width) {
  uint32_t bits = ~0U;
  for (int x = 0; x < width; ++x) bits &= pixel_at(row, x);
  return bits;
}

uint8_t* row_of(const ImageView& image, int y) { return image.planes[0].data + y * image.planes[0].stride; }

}  // namespace

void apply_alpha_on_cpu(AlphaStep step, const ImageView& input, const ImageView& output) {
  constexpr int kPixelsWorthAThread = 1 << 16;
  parallel_for(input.height, divide_up(kPixelsWorthAThread, input.width), [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      if (step == AlphaStep::Premultiply) {
        change_row<premultiplied>(row_of(input, y), row_of(output, y), input.width, alpha_shift_of(input));
      } else {
        change_row<unpremultiplied>(row_of(input, y), row_of(output, y), input.width, alpha_shift_of(input));
      }
    }
  });
}

bool is_opaque(const ImageView& image) {
  for (int y = 0; y < image.height; ++y) {
    if ((common_bits(row_of(image, y), image.width) >> alpha_shift_of(image) & 0xff) != 0xff) return false;
  }
  return true;
}

}  // namespace cudaimage::scaling
