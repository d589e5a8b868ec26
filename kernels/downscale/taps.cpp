#include "kernels/downscale/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace cudaimage::scaling {
namespace {

double triangle(double distance) { return std::max(0.0, 1 - distance); }

double catmull_rom(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? -0.5 * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

double sinc(double distance) {
  const double angle = distance * std::numbers::pi;
  return angle == 0 ? 1 : std::sin(angle) / angle;
}

double lanczos(double distance) { return distance < 3 ? sinc(distance) * sinc(distance / 3) : 0; }

struct Filter {
  double (*shape)(double distance);
  double radius;
};

Filter filter_of(ScaleMethod method) {
  if (method == ScaleMethod::Bilinear) return {triangle, 1};
  return method == ScaleMethod::Bicubic ? Filter{catmull_rom, 2} : Filter{lanczos, 3};
}

// The weights of consecutive source samples, in any scale.
struct Shares {
  int first = 0;
  std::vector<double> values;

  double sum() const { return std::accumulate(values.begin(), values.end(), 0.0); }
};

// The filter widens with the ratio, which is what antialiases. Taps outside the picture are left out.
Shares filter_shares(const Axis& axis, const Filter& filter, int target) {
  const double ratio = static_cast<double>(axis.pitch) / static_cast<double>(axis.unit);
  const double origin = static_cast<double>(axis.origin) / static_cast<double>(axis.unit);
  const double centre = std::clamp<double>(origin + (target + 0.5) * ratio, 0, axis.source_length);
  const double widening = std::max(ratio, 1.0);
  const double reach = filter.radius * widening;
  const int end = static_cast<int>(std::min<double>(centre + reach + 0.5, axis.source_length));
  Shares shares{static_cast<int>(std::max(centre - reach + 0.5, 0.0)), {}};
  for (int source = shares.first; source < end; ++source) {
    shares.values.push_back(filter.shape(std::abs(source - centre + 0.5) * (1 / widening)));
  }
  return shares;
}

int sample_at(const Axis& axis, int64_t position) {
  return static_cast<int>(std::clamp<int64_t>(position / axis.unit, 0, axis.source_length - 1));
}

int64_t footprint_start(const Axis& axis, int target) {
  return axis.origin + target * axis.pitch + (axis.pitch - axis.footprint) / 2;
}

// What sticks out of the picture counts toward the sample at the edge.
Shares area_shares(const Axis& axis, int target) {
  int64_t position = footprint_start(axis, target);
  const int64_t end = position + axis.footprint;
  const int last = sample_at(axis, end - 1);
  Shares shares{sample_at(axis, position), {}};
  for (int source = shares.first; source <= last; ++source) {
    const int64_t next = source == last ? end : (source + 1) * axis.unit;
    shares.values.push_back(static_cast<double>(next - position));
    position = next;
  }
  return shares;
}

int64_t area_total(const Axis& axis) {
  const int64_t grid = std::gcd(std::gcd(axis.pitch, axis.unit), footprint_start(axis, 0));
  return axis.footprint / std::gcd(grid, axis.footprint);
}

Shares nearest_shares(const Axis& axis, int target) {
  return {sample_at(axis, axis.origin + target * axis.pitch + axis.pitch / 2), {1}};
}

Taps empty_taps(int length, int64_t total) { return {std::vector<Window>(length), {}, total}; }

void set_window(Taps& taps, int target, const Window& window, const std::vector<int32_t>& weights) {
  const size_t length = taps.windows.size();
  taps.windows[target] = window;
  taps.weights.resize(std::max(taps.weights.size(), round_up<size_t>(weights.size(), kTapBatch) * length));
  for (size_t tap = 0; tap < weights.size(); ++tap) taps.weights[tap * length + target] = weights[tap];
}

std::vector<int32_t> round_each(const Shares& shares, int64_t total) {
  const double sum = shares.sum();
  std::vector<int32_t> weights;
  weights.reserve(shares.values.size());
  for (double share : shares.values) {
    weights.push_back(static_cast<int32_t>(std::lround(share / sum * static_cast<double>(total))));
  }
  return weights;
}

// Rounding the running sum keeps the total exact, and so a flat picture flat.
std::vector<int32_t> round_running_sum(const Shares& shares, int64_t total) {
  const double scale = static_cast<double>(total) / shares.sum();
  std::vector<int32_t> weights;
  weights.reserve(shares.values.size());
  double running_sum = 0;
  int64_t given = 0;
  for (double share : shares.values) {
    running_sum += share;
    weights.push_back(static_cast<int32_t>(std::llround(running_sum * scale) - given));
    given += weights.back();
  }
  return weights;
}

template <class SharesOf>
Taps make_taps(const Axis& axis, int64_t total, SharesOf shares_of, decltype(round_each) round) {
  Taps taps = empty_taps(axis.target_length, total);
  for (int target = 0; target < axis.target_length; ++target) {
    const Shares shares = shares_of(target);
    const Window window{axis.begin + shares.first, static_cast<int>(shares.values.size()), 1};
    set_window(taps, target, window, round(shares, total));
  }
  return taps;
}

std::vector<int32_t> weights_with_total(const Taps& taps, int target, int64_t total) {
  std::vector<int32_t> weights(taps.windows[target].count);
  for (int tap = 0; tap < taps.windows[target].count; ++tap) weights[tap] = taps.view().weight(target, tap);
  if (total == taps.total) return weights;
  return round_running_sum({0, {weights.begin(), weights.end()}}, total);
}

}  // namespace

Taps pillow_taps(const Axis& axis, ScaleMethod method) {
  const auto shares_of = [&](int target) { return filter_shares(axis, filter_of(method), target); };
  return make_taps(axis, 1 << kPillowWeightBits, shares_of, round_each);
}

Taps exact_taps(const Axis& axis, ScaleMethod method, int64_t max_exact_total) {
  int64_t total = kFineTotal;
  if (method == ScaleMethod::Nearest) total = 1;
  if (method == ScaleMethod::Area && area_total(axis) <= max_exact_total) total = area_total(axis);
  const auto shares_of = [&](int target) {
    if (method == ScaleMethod::Nearest) return nearest_shares(axis, target);
    if (method == ScaleMethod::Area) return area_shares(axis, target);
    return filter_shares(axis, filter_of(method), target);
  };
  return make_taps(axis, total, shares_of, round_running_sum);
}

Taps interleave(std::span<const Channel> channels, int length) {
  int64_t total = 1;
  for (const Channel& channel : channels) total = std::min(std::lcm(total, channel.taps.total), kFineTotal);
  Taps row = empty_taps(length, total);
  for (const Channel& channel : channels) {
    for (int target = channel.target_offset; target < length; target += channel.target_step) {
      // A YUY2 row of odd width ends in a spare luma sample, which repeats the last one.
      const int index = std::min(target / channel.target_step, channel.taps.length() - 1);
      const Window& window = channel.taps.windows[index];
      const int first = channel.source_offset + window.first * channel.source_step;
      set_window(row, target, {first, window.count, channel.source_step},
                 weights_with_total(channel.taps, index, total));
    }
  }
  return row;
}

}  // namespace cudaimage::scaling
