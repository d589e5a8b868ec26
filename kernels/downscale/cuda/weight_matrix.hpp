// Taps as a banded matrix, cut into the pieces that the tensor cores multiply.
#pragma once

#include <map>
#include <vector>

#include "kernels/downscale/taps.hpp"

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

// A product does not care in which order its terms come, so the weights follow the order in which lanes hold
// their bytes, and the pixels need no shuffle.
struct PieceLayout {
  int pieces = 0;  // in every band; 0 for as many as each needs
  // How many consecutive sources a lane holds, before the next lane's: in most pieces, and in a band's last.
  int run = 16, last_run = 16;
  // Rows 2t, 2t+1, 2t+8 and 2t+9 are for four consecutive targets.
  bool pairs_targets = false;
};

WeightMatrix make_weight_matrix(const Taps& taps, const PieceLayout& layout = {});

// In sources.
int widest_band(const Taps& taps);

// Planes that share their taps share the matrix.
using WeightMatrices = std::map<const Taps*, WeightMatrix>;

}  // namespace cudaimage::scaling
