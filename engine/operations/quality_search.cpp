#include "engine/operations/quality_search.hpp"

#include <algorithm>
#include <cmath>

namespace cudaimage {
namespace {

// Size goes roughly with this power of the quantisers' scale, which libjpeg counts in percent. No quantiser
// is below 1, which the offset stands for.
constexpr double kExponent = -0.6, kScaleOffset = 4;

bool is_better(const Trial& trial, const Trial& best, const SizeGoal& goal) {
  if (best.bytes > goal.limit || std::max(trial.bytes, best.bytes) <= goal.aim) return true;
  return trial.bytes <= goal.limit && std::abs(trial.bytes - goal.aim) < std::abs(best.bytes - goal.aim);
}

}  // namespace

double typical_size(int quality) {
  const double scale = quality < 50 ? 5000.0 / std::max(quality, 1) : 200 - 2 * quality;
  return std::pow(scale + kScaleOffset, kExponent);
}

int typical_quality(double size) {
  if (size <= 0) return 1;
  const double scale = std::pow(size, 1 / kExponent) - kScaleOffset;
  return static_cast<int>(std::lround(std::clamp(scale > 100 ? 5000 / scale : 100 - scale / 2, 1.0, 100.0)));
}

Trial search_quality(Trial first, const SizeGoal& goal, std::optional<int> guess, const EncodeAgain& encode) {
  constexpr int kEstimates = 4;  // a picture that is not typical then gets a bisection
  // The qualities known to be within the aim, and above it. Quality 0 has the tables of 1.
  int within = 0, above = goal.best_quality + 1;
  Trial last = first, best = first;
  for (int trials = 1;; ++trials) {
    if (last.bytes >= goal.least && last.bytes <= goal.most) return last;
    (last.bytes <= goal.aim ? within : above) = last.quality;
    const bool is_bracketed = within > 0 && above <= goal.best_quality;
    if (above - within <= (is_bracketed ? goal.precision : 1)) return best;

    int next = typical_quality(typical_size(last.quality) * goal.aim / last.bytes);
    if (trials == 1 && guess > within && guess < above) next = *guess;
    if (trials > kEstimates) next = (within + above) / 2;
    // A smaller step could not close the bracket any sooner.
    next = last.quality == within ? std::max(next, within + goal.precision)
                                  : std::min(next, above - goal.precision);
    next = std::clamp(next, within + 1, above - 1);
    last = {next,
            static_cast<double>(encode(next, last.quality == best.quality && best.bytes <= goal.limit))};
    if (is_better(last, best, goal)) best = last;
  }
}

}  // namespace cudaimage
