#include "roughness.hpp"

namespace {

constexpr int kWarpSize = 32;

// One warp for each row.
__global__ void roughness_kernel(RgbaFrame frame, unsigned long long* total) {
  const auto* row = reinterpret_cast<const uchar4*>(frame.pixels + blockIdx.x * frame.stride);
  int sum = 0;
  for (int x = 1 + threadIdx.x; x < frame.width; x += kWarpSize) sum += abs(row[x].y - row[x - 1].y);
  for (int step = kWarpSize / 2; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  if (threadIdx.x == 0) atomicAdd(total, static_cast<unsigned long long>(sum));
}

}  // namespace

void add_roughness(const RgbaFrame& frame, unsigned long long* total, cudaStream_t stream) {
  roughness_kernel<<<frame.height, kWarpSize, 0, stream>>>(frame, total);
}
