// Taps as a banded matrix, cut into the pieces that the tensor cores multiply.
#pragma once

#include <map>
#include <vector>

#include "kernels/downscale/scaler.hpp"

namespace cudaimage::scaling {

inline constexpr int kBandTargets = 16;
inline constexpr int kPieceSources = 64;
// Tensor cores multiply bytes, and Pillow's weights take three.
inline constexpr int kWeightDigits = 3;

// The weights of kPieceSources bytes for kBandTargets targets: by digit, lowest first, by half of a lane's 16
// source bytes, and by lane, as multiply_add takes them.
struct WeightPiece {
  uint4 fragments[kWeightDigits][2][32];
};

// The source bytes of kBandTargets targets, and the first of the pieces that cover them.
struct alignas(16) Band {
  int first_source, end_source;
  int first_piece;
};

struct WeightMatrix {
  std::vector<Band> bands;
  std::vector<WeightPiece> pieces;
};

WeightMatrix make_weight_matrix(const Taps& taps);

// Planes that share their taps share the matrix.
using WeightMatrices = std::map<const Taps*, WeightMatrix>;

// Null if the plan's tiles would not fit in shared memory.
std::unique_ptr<Scaler> make_tiled_filter_scaler(const Plan& plan, const WeightMatrices& matrices,
                                                 Stream& stream);

}  // namespace cudaimage::scaling
