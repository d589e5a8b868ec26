// Finds the quality at which one frame has the size that is wanted.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace cudaimage {

struct Trial {
  int quality;
  double bytes;
};

// In proportion to the size of a typical photograph at this quality, and the nearest quality for such a size.
double typical_size(int quality);
int typical_quality(double size);

struct SizeGoal {
  double aim, limit;           // the result is the nearest to the one that is not above the other
  double least = 0, most = 0;  // a size between these ends the search at once
  int best_quality;
  int precision;  // it also ends between two qualities that are no further apart
};

// Encodes the frame again and returns its size. If `keeps_last`, the last file is the best so far.
using EncodeAgain = std::function<size_t(int quality, bool keeps_last)>;

// The result is the last trial or the last one kept. It is above the limit only if the lowest quality is.
// `guess` is tried second, if it can be right.
Trial search_quality(Trial first, const SizeGoal& goal, std::optional<int> guess, const EncodeAgain& encode);

}  // namespace cudaimage
