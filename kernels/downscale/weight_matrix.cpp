#include "kernels/downscale/weight_matrix.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

namespace cudaimage::scaling {
namespace {

constexpr int kLaneSources = 16;

// A product does not care in which order its terms come, so the weights follow the order in which lanes
// load their bytes, and the pixels need no shuffle.
void set_weight(WeightPiece& piece, int target, int source, int32_t weight) {
  const int lane = target % 8 * 4 + source / kLaneSources;
  const int half = source % kLaneSources / 8;
  const int word = source % 8 / 4 * 2 + target / 8;
  for (auto& fragments : piece.fragments) {
    const auto digit = static_cast<int8_t>(weight);
    reinterpret_cast<int8_t*>(&fragments[half][lane])[4 * word + source % 4] = digit;
    weight = (weight - digit) / 256;
  }
}

Band span_of(std::span<const Window> windows) {
  Band band{windows[0].first, 0, 0};
  for (const Window& window : windows) {
    band.first_source = std::min(band.first_source, window.first / kLaneSources * kLaneSources);
    band.end_source = std::max(band.end_source, window.end());
  }
  return band;
}

}  // namespace

WeightMatrix make_weight_matrix(const Taps& taps) {
  WeightMatrix matrix;
  // At simple ratios most bands are alike. Stored once, their weights stay in the L1 cache.
  std::unordered_map<std::string, int> known_bands;
  for (int first = 0; first < taps.length(); first += kBandTargets) {
    const int targets = std::min(kBandTargets, taps.length() - first);
    Band band = span_of(std::span(taps.windows).subspan(first, targets));
    std::vector<WeightPiece> pieces(divide_up(band.end_source - band.first_source, kPieceSources));
    for (int target = 0; target < targets; ++target) {
      const Window& window = taps.windows[first + target];
      for (int tap = 0; tap < window.count; ++tap) {
        const int source = window.first + tap * window.step - band.first_source;
        set_weight(pieces[source / kPieceSources], target, source % kPieceSources,
                   taps.view().weight(first + target, tap));
      }
    }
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
