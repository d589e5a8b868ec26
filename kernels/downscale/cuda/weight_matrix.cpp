#include "kernels/downscale/cuda/weight_matrix.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace cudaimage::scaling {
namespace {

constexpr int kLaneSources = 16;

// Where the lowest digit of a weight lies in a piece is a sum of two offsets, in bytes.
int offset_of_row(int row) { return row % 8 * 4 * kLaneSources + row / 8 * 4; }

using SourceOffsets = std::array<int, kPieceSources>;

SourceOffsets offsets_of_sources(int run) {
  SourceOffsets offsets;
  for (int source = 0; source < kPieceSources; ++source) {
    const int lane = source / run % 4, in_lane = source / (4 * run) * run + source % run;
    offsets[source] = (in_lane / 8 * 32 + lane) * kLaneSources + in_lane % 8 / 4 * 8 + source % 4;
  }
  return offsets;
}

void set_weight(WeightPiece& piece, int offset, int32_t weight) {
  for (auto& fragments : piece.fragments) {
    const auto digit = static_cast<int8_t>(weight);
    reinterpret_cast<int8_t*>(&fragments)[offset] = digit;
    weight = (weight - digit) >> 8;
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

class PieceWriter {
 public:
  PieceWriter(const Taps& taps, const PieceLayout& layout) : taps_(taps), layout_(layout) {}

  int pieces_for(const Band& band) const {
    return std::max(layout_.pieces, divide_up(band.end_source - band.first_source, kPieceSources));
  }

  // The pieces are zero.
  void write(std::span<WeightPiece> pieces, int first, int end, const Band& band) const {
    const TapsView weights = taps_.view();
    for (int target = first; target < end; ++target) {
      const Window window = taps_.windows[target];
      const int own = target - first;
      const int row = offset_of_row(layout_.pairs_targets ? own % 4 / 2 * 8 + own / 4 * 2 + own % 2 : own);
      for (int tap = 0; tap < window.count; ++tap) {
        const size_t source = window.first + tap * window.step - band.first_source,
                     piece = source / kPieceSources;
        const SourceOffsets& offsets = piece + 1 == pieces.size() ? in_last_ : in_most_;
        set_weight(pieces[piece], row + offsets[source % kPieceSources], weights.weight(target, tap));
      }
    }
  }

 private:
  const Taps& taps_;
  PieceLayout layout_;
  SourceOffsets in_most_ = offsets_of_sources(layout_.run), in_last_ = offsets_of_sources(layout_.last_run);
};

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
  const PieceWriter writer(taps, layout);
  size_t most_pieces = 0;
  for (int first = 0; first < taps.length(); first += kBandTargets) {
    matrix.bands.push_back(span_of(taps, first, std::min(first + kBandTargets, taps.length())));
    most_pieces += writer.pieces_for(matrix.bands.back());
  }
  matrix.pieces.reserve(most_pieces);  // the keys below point into them
  // At simple ratios most bands are alike. Stored once, their weights stay in the L1 cache.
  std::map<std::string_view, int> known_bands;
  for (int first = 0; Band & band : matrix.bands) {
    const size_t before = matrix.pieces.size();
    matrix.pieces.resize(before + writer.pieces_for(band));
    const auto pieces = std::span(matrix.pieces).subspan(before);
    writer.write(pieces, first, std::min(first + kBandTargets, taps.length()), band);
    const auto [known, is_new] = known_bands.try_emplace(
        {reinterpret_cast<const char*>(pieces.data()), pieces.size_bytes()}, static_cast<int>(before));
    if (!is_new) matrix.pieces.resize(before);
    band.first_piece = known->second;
    first += kBandTargets;
  }
  return matrix;
}

}  // namespace cudaimage::scaling
