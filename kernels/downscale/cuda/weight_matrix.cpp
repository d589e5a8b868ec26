#include "kernels/downscale/cuda/weight_matrix.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

namespace cudaimage::scaling {
namespace {

constexpr int kLaneSources = 16;

void set_weight(WeightPiece& piece, int row, int source, int run, int32_t weight) {
  const int lane = row % 8 * 4 + source / run % 4;
  const int in_lane = source / (4 * run) * run + source % run;
  const int half = in_lane / 8;
  const int word = in_lane % 8 / 4 * 2 + row / 8;
  for (auto& fragments : piece.fragments) {
    const auto digit = static_cast<int8_t>(weight);
    reinterpret_cast<int8_t*>(&fragments[half][lane])[4 * word + source % 4] = digit;
    weight = (weight - digit) / 256;
  }
}

Band span_of(const Taps& taps, int first, int end) {
  Band band{taps.windows[first].first, 0, 0};
  for (int target = first; target < end; ++target) {
    const Window& window = taps.windows[target];
    band.first_source = std::min(band.first_source, window.first / kLaneSources * kLaneSources);
    band.end_source = std::max(band.end_source, window.end());
  }
  return band;
}

std::vector<WeightPiece> pieces_of(const Taps& taps, int first, int end, const Band& band,
                                   const PieceLayout& layout) {
  std::vector<WeightPiece> pieces(
      std::max(layout.pieces, divide_up(band.end_source - band.first_source, kPieceSources)));
  for (int target = first; target < end; ++target) {
    const Window& window = taps.windows[target];
    const int own = target - first;
    const int row = layout.pairs_targets ? own % 4 / 2 * 8 + own / 4 * 2 + own % 2 : own;
    for (int tap = 0; tap < window.count; ++tap) {
      const int source = window.first + tap * window.step - band.first_source;
      WeightPiece& piece = pieces[source / kPieceSources];
      set_weight(piece, row, source % kPieceSources, &piece == &pieces.back() ? layout.last_run : layout.run,
                 taps.view().weight(target, tap));
    }
  }
  return pieces;
}

}  // namespace

int widest_band(const Taps& taps) {
  int widest = 0;
  for (int first = 0; first < taps.length(); first += kBandTargets) {
    const Band band = span_of(taps, first, std::min(first + kBandTargets, taps.length()));
    widest = std::max(widest, band.end_source - band.first_source);
  }
  return widest;
}

WeightMatrix make_weight_matrix(const Taps& taps, const PieceLayout& layout) {
  WeightMatrix matrix;
  // At simple ratios most bands are alike. Stored once, their weights stay in the L1 cache.
  std::unordered_map<std::string, int> known_bands;
  for (int first = 0; first < taps.length(); first += kBandTargets) {
    const int end = std::min(first + kBandTargets, taps.length());
    Band band = span_of(taps, first, end);
    const std::vector<WeightPiece> pieces = pieces_of(taps, first, end, band, layout);
    const std::string bytes(reinterpret_cast<const char*>(pieces.data()),
                            pieces.size() * sizeof(WeightPiece));
    const auto [known, is_new] = known_bands.try_emplace(bytes, static_cast<int>(matrix.pieces.size()));
    if (is_new) matrix.pieces.insert(matrix.pieces.end(), pieces.begin(), pieces.end());
    band.first_piece = known->second;
    matrix.bands.push_back(band);
  }
  return matrix;
}

}  // namespace cudaimage::scaling
