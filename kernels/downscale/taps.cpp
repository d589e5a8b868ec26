#include "kernels/downscale/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/downscale/filters.hpp"

namespace cudaimage::scaling {
namespace {

// The weights of consecutive source samples, in any scale. One serves target after target, since a folder of
// photos needs new taps for each.
struct Shares {
  int first = 0;
  std::vector<double> values;

  double sum() const { return std::accumulate(values.begin(), values.end(), 0.0); }
};

// The filter widens with the ratio, which is what antialiases. Taps outside the picture are left out.
void filter_shares(const Axis& axis, ScaleMethod method, int target, Shares& shares) {
  const double ratio = static_cast<double>(axis.pitch) / static_cast<double>(axis.unit);
  const double origin = static_cast<double>(axis.origin) / static_cast<double>(axis.unit);
  const double centre = std::clamp<double>(origin + (target + 0.5) * ratio, 0, axis.source_length);
  const double widening = std::max(ratio, 1.0);
  const double reach = filter_radius(method) * widening;
  const int end = static_cast<int>(std::min<double>(centre + reach + 0.5, axis.source_length));
  shares.first = static_cast<int>(std::max(centre - reach + 0.5, 0.0));
  for (int source = shares.first; source < end; ++source) {
    shares.values.push_back(filter_weight(method, std::abs(source - centre + 0.5) * (1 / widening)));
  }
}

int sample_at(const Axis& axis, int64_t position) {
  return static_cast<int>(std::clamp<int64_t>(position / axis.unit, 0, axis.source_length - 1));
}

int64_t footprint_start(const Axis& axis, int target) {
  return axis.origin + target * axis.pitch + (axis.pitch - axis.footprint) / 2;
}

// What sticks out of the picture counts toward the sample at the edge.
void area_shares(const Axis& axis, int target, Shares& shares) {
  int64_t position = footprint_start(axis, target);
  const int64_t end = position + axis.footprint;
  const int last = sample_at(axis, end - 1);
  shares.first = sample_at(axis, position);
  for (int source = shares.first; source <= last; ++source) {
    const int64_t next = source == last ? end : (source + 1) * axis.unit;
    shares.values.push_back(static_cast<double>(next - position));
    position = next;
  }
}

int64_t area_total(const Axis& axis) {
  const int64_t grid = std::gcd(std::gcd(axis.pitch, axis.unit), footprint_start(axis, 0));
  return axis.footprint / std::gcd(grid, axis.footprint);
}

void nearest_shares(const Axis& axis, int target, Shares& shares) {
  shares.first = sample_at(axis, axis.origin + target * axis.pitch + axis.pitch / 2);
  shares.values.push_back(1);
}

Taps empty_taps(int length, int64_t total) { return {std::vector<Window>(length), {}, total}; }

// Calls weight_of(tap) in order.
template <class WeightOf>
void set_window(Taps& taps, int target, const Window& window, WeightOf weight_of) {
  const size_t length = taps.windows.size();
  taps.windows[target] = window;
  if (taps.weights.size() < window.count * length)
    taps.weights.resize(round_up(window.count, kTapBatch) * length);
  for (int tap = 0; tap < window.count; ++tap) taps.weights[tap * length + target] = weight_of(tap);
}

// As std::llround, which is a library call.
int64_t rounded(double value) {
  const auto whole = static_cast<int64_t>(value);
  const double rest = value - static_cast<double>(whole);
  return whole + (rest >= 0.5) - (rest <= -0.5);
}

void round_each(Taps& taps, int target, const Window& window, const Shares& shares) {
  const double sum = shares.sum();
  set_window(taps, target, window, [&](int tap) {
    return static_cast<int32_t>(rounded(shares.values[tap] / sum * static_cast<double>(taps.total)));
  });
}

// Rounding the running sum keeps the total exact, and so a flat picture flat.
void round_running_sum(Taps& taps, int target, const Window& window, const Shares& shares) {
  const double scale = static_cast<double>(taps.total) / shares.sum();
  double running_sum = 0;
  int64_t given = 0;
  set_window(taps, target, window, [&](int tap) {
    running_sum += shares.values[tap];
    const int64_t before = std::exchange(given, rounded(running_sum * scale));
    return static_cast<int32_t>(given - before);
  });
}

template <class FindShares>
Taps make_taps(const Axis& axis, int64_t total, FindShares find_shares, decltype(round_each) round) {
  Taps taps = empty_taps(axis.target_length, total);
  Shares shares;
  for (int target = 0; target < axis.target_length; ++target) {
    shares.values.clear();
    find_shares(target, shares);
    round(taps, target, {axis.begin + shares.first, static_cast<int>(shares.values.size()), 1}, shares);
  }
  return taps;
}

void add_channel(Taps& row, const Channel& channel, const Taps& own) {
  Shares shares;
  for (int target = channel.target_offset, sample = 0; target < row.length();
       target += channel.target_step, ++sample) {
    // A YUY2 row of odd width ends in a spare luma sample, which repeats the last one.
    const int index = std::min(sample, own.length() - 1);
    const Window& alone = own.windows[index];
    const Window window{channel.source_offset + alone.first * channel.source_step, alone.count,
                        channel.source_step};
    const auto weight_of = [&](int tap) { return own.view().weight(index, tap); };
    if (own.total == row.total) {
      set_window(row, target, window, weight_of);
      continue;
    }
    shares.values.clear();
    for (int tap = 0; tap < window.count; ++tap) shares.values.push_back(weight_of(tap));
    round_running_sum(row, target, window, shares);
  }
}

}  // namespace

Taps pillow_taps(const Axis& axis, ScaleMethod method) {
  const auto find_shares = [&](int target, Shares& shares) { filter_shares(axis, method, target, shares); };
  return make_taps(axis, 1 << kPillowWeightBits, find_shares, round_each);
}

Taps exact_taps(const Axis& axis, ScaleMethod method, int64_t max_exact_total) {
  int64_t total = kFineTotal;
  if (method == ScaleMethod::Nearest) total = 1;
  if (method == ScaleMethod::Area && area_total(axis) <= max_exact_total) total = area_total(axis);
  const auto find_shares = [&](int target, Shares& shares) {
    if (method == ScaleMethod::Nearest) return nearest_shares(axis, target, shares);
    if (method == ScaleMethod::Area) return area_shares(axis, target, shares);
    filter_shares(axis, method, target, shares);
  };
  return make_taps(axis, total, find_shares, round_running_sum);
}

Taps interleave(std::span<const Channel> channels, int length,
                const std::function<Taps(const Axis&)>& taps_for) {
  if (channels[0].source_step == 1 && channels[0].target_step == 1) return taps_for(channels[0].axis);
  std::vector<Taps> own;
  int64_t total = 1;
  for (size_t index = 0; index < channels.size(); ++index) {
    const bool repeats = index > 0 && channels[index].axis == channels[index - 1].axis;
    own.push_back(repeats ? own.back() : taps_for(channels[index].axis));
    total = std::min(std::lcm(total, own.back().total), kFineTotal);
  }
  Taps row = empty_taps(length, total);
  for (size_t index = 0; index < channels.size(); ++index) add_channel(row, channels[index], own[index]);
  return row;
}

}  // namespace cudaimage::scaling
