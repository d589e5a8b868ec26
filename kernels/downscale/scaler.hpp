// The ways to carry out a plan.
#pragma once

#include <array>
#include <memory>

#include "kernels/downscale/plan.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::scaling {

// A plane with a 32-bit stride, so that the GPU finds a row with one instruction.
struct Rows {
  uint8_t* data;
  int stride;

  template <class Sample = uint8_t>
  CUDAIMAGE_HOST_DEVICE Sample* row(int index) const {
    return reinterpret_cast<Sample*>(data + ptrdiff_t{index} * stride);
  }

  CUDAIMAGE_HOST_DEVICE Rows from(int byte, int first_row) const { return {row(first_row) + byte, stride}; }
};

inline Rows rows_of(const Plane& plane) { return {plane.data, static_cast<int>(plane.stride)}; }

struct PlanePair {
  Rows source, target;
};

// In the order of Plan::planes.
using Frame = std::array<PlanePair, kMaxPlanes>;

// What a thread of the GPU loads at once.
inline constexpr int kChunkBytes = 16;

inline bool sources_aligned(const Frame& frame) {
  uintptr_t bits = 0;
  for (const PlanePair& pair : frame)
    bits |= reinterpret_cast<uintptr_t>(pair.source.data) | pair.source.stride;
  return bits % kChunkBytes == 0;
}

struct BetweenPasses : Scratch {
  using Scratch::Scratch;
};

// It refers to the plan that it was made with, and runs on any workspace of that context.
class Scaler {
 public:
  virtual ~Scaler() = default;
  virtual void run(const Frame& frame, Workspace& workspace) const = 0;
};

std::unique_ptr<Scaler> make_cpu_scaler(const Plan& plan);

// The rest are for the GPU. These are for plans like Pillow's. The first takes only aligned sources, and
// gives null if the ratio is too large.
std::unique_ptr<Scaler> make_strip_filter_scaler(const Plan& plan, Stream& stream);
std::unique_ptr<Scaler> make_filter_scaler(const Plan& plan, Stream& stream);

std::unique_ptr<Scaler> make_nearest_scaler(const Plan& plan, Stream& stream);

// For the plans that are left. The first gives null if a window is too large for one tile.
std::unique_ptr<Scaler> make_tiled_sum_scaler(const Plan& plan, Stream& stream);
std::unique_ptr<Scaler> make_long_sum_scaler(const Plan& plan, Stream& stream);

// For plans that halve. Returns false, with nothing done, if the planes are not aligned for it.
bool halve_on_gpu(const Plan& plan, const Frame& frame, Stream& stream);
// Likewise, for a format with alpha.
bool halve_with_alpha_on_gpu(const ImageView& input, const ImageView& output, Stream& stream);

}  // namespace cudaimage::scaling
