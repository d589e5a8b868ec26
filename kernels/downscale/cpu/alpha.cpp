#include "kernels/downscale/alpha.hpp"

#include <cstring>

#include "kernels/core/common_bits.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/downscale/cpu/alpha.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::scaling::HWY_NAMESPACE {
namespace {

uint32_t pixel_at(const uint8_t* row, int x) {
  uint32_t pixel = 0;
  std::memcpy(&pixel, row + x * sizeof(pixel), sizeof(pixel));
  return pixel;
}

template <auto kChange>
void change_row(const uint8_t* from, uint8_t* to, int width, int alpha_shift) {
  for (int x = 0; x < width; ++x) {
    const uint32_t pixel = kChange(pixel_at(from, x), alpha_shift);
    std::memcpy(to + x * sizeof(pixel), &pixel, sizeof(pixel));
  }
}

void apply_to_row(AlphaStep step, const uint8_t* from, uint8_t* to, int width, int alpha_shift) {
  (step == AlphaStep::Premultiply ? change_row<premultiplied> : change_row<unpremultiplied>)(from, to, width,
                                                                                             alpha_shift);
}

uint32_t common_bits_of_row(const uint8_t* row, int width) { return common_bits<uint32_t>(row, width); }

}  // namespace
}  // namespace cudaimage::scaling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::scaling {
namespace {

HWY_EXPORT(apply_to_row);
HWY_EXPORT(common_bits_of_row);

uint8_t* row_of(const ImageView& image, int y) { return image.planes[0].data + y * image.planes[0].stride; }

}  // namespace

void apply_alpha_on_cpu(AlphaStep step, const ImageView& input, const ImageView& output) {
  constexpr int kPixelsWorthAThread = 1 << 16;
  parallel_for(input.height, divide_up(kPixelsWorthAThread, input.width), [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      HWY_DYNAMIC_DISPATCH(apply_to_row)
      (step, row_of(input, y), row_of(output, y), input.width, alpha_shift_of(input));
    }
  });
}

bool is_opaque(const ImageView& image) {
  for (int y = 0; y < image.height; ++y) {
    const uint32_t bits = HWY_DYNAMIC_DISPATCH(common_bits_of_row)(row_of(image, y), image.width);
    if ((bits >> alpha_shift_of(image) & 0xff) != 0xff) return false;
  }
  return true;
}

}  // namespace cudaimage::scaling
#endif
