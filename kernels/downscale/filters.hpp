// Pillow's three filters, with its order of operations.
#pragma once

#include <cmath>
#include <numbers>

#include "cudaimage/types.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage::scaling {

// A GPU would fuse a product with the sum that follows, and round once where Pillow rounds twice.
CUDAIMAGE_HOST_DEVICE double times(double first, double second) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(first, second);
#else
  return first * second;
#endif
}

CUDAIMAGE_HOST_DEVICE double filter_radius(ScaleMethod method) {
  return method == ScaleMethod::Bilinear ? 1 : (method == ScaleMethod::Bicubic ? 2 : 3);
}

CUDAIMAGE_HOST_DEVICE double sinc(double distance) {
  const double angle = distance * std::numbers::pi;
  return angle == 0 ? 1 : sin(angle) / angle;
}

// `distance` is not negative.
CUDAIMAGE_HOST_DEVICE double filter_weight(ScaleMethod method, double distance) {
  if (distance >= filter_radius(method)) return 0;
  if (method == ScaleMethod::Bilinear) return 1 - distance;
  if (method == ScaleMethod::Lanczos) return times(sinc(distance), sinc(distance / 3));
  if (distance < 1) return times((times(1.5, distance) - 2.5) * distance, distance) + 1;
  return -0.5 * (times(times(distance - 5, distance) + 8, distance) - 4);
}

}  // namespace cudaimage::scaling
