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

// Two sines for each tap would be most of the work on a picture of a new size. So one angle is turned from
// tap to tap, and tripled. The error stays far below the last bit of a weight, except beside the centre.
void lanczos_shares(int first, int end, double centre, double step, std::vector<double>& values) {
  constexpr double kThird = std::numbers::pi / 3, kBesideCentre = 0.01;
  const double turn_cosine = std::cos(step * kThird), turn_sine = std::sin(step * kThird);
  const double start = (first - centre + 0.5) * step * kThird;
  double cosine = std::cos(start), sine = std::sin(start);
  for (int source = first; source < end; ++source) {
    const double distance = std::abs(source - centre + 0.5) * step, square = sine * sine;
    values.push_back(distance < kBesideCentre || distance >= filter_radius(ScaleMethod::Lanczos)
                         ? filter_weight(ScaleMethod::Lanczos, distance)
                         : square * (3 - 4 * square) / (3 * kThird * kThird * distance * distance));
    cosine = cosine * turn_cosine - std::exchange(sine, sine * turn_cosine + cosine * turn_sine) * turn_sine;
  }
}

// The filter widens with the ratio, which is what antialiases. Taps outside the picture are left out.
void filter_shares(const Axis& axis, ScaleMethod method, int target, Shares& shares) {
  const double ratio = static_cast<double>(axis.pitch) / static_cast<double>(axis.unit);
  const double origin = static_cast<double>(axis.origin) / static_cast<double>(axis.unit);
  const double centre = std::clamp<double>(origin + (target + 0.5) * ratio, 0, axis.source_length);
  const double widening = std::max(ratio, 1.0);
  const double reach = filter_radius(method) * widening;
  const int end = static_cast<int>(std::min<double>(centre + reach + 0.5, axis.source_length));
  shares.first = static_cast<int>(std::max(centre - reach + 0.5, 0.0));
  if (method == ScaleMethod::Lanczos)
    return lanczos_shares(shares.first, end, centre, 1 / widening, shares.values);
  for (int source = shares.first; source < end; ++source) {
    shares.values.push_back(filter_weight(method, std::abs(source - centre + 0.5) * (1 / widening)));
  }
}

int sample_at(const Axis& axis, int64_t position) {
  return static_cast<int>(std::clamp<int64_t>(position / axis.unit, 0, axis.source_length - 1));
}

// The source samples under each target in turn. It divides only at the start, and counts in the largest unit
// that keeps the overlaps whole.
class AreaWalk {
 public:
  explicit AreaWalk(const Axis& axis) : axis_(axis), scale_(axis.last_parts) {
    const int64_t start = axis.origin + (axis.pitch - axis.footprint) / 2;
    const int64_t grid =
        std::gcd(std::gcd(axis.pitch, axis.unit), std::gcd(start, axis.footprint / axis.parts));
    pitch_ = axis.pitch / grid;
    unit_ = axis.unit / grid;
    footprint_ = axis.footprint / grid;
    start_ = start / grid - pitch_;
  }

  void next_target() {
    start_ += pitch_;
    if (++targets_ == axis_.target_length) {
      footprint_ = footprint_ / axis_.parts * axis_.last_parts;
      scale_ = axis_.parts;
    }
    const int last_sample = axis_.source_length - 1;
    while (first_ < last_sample && (first_ + 1) * unit_ <= start_) ++first_;
    while (last_ < last_sample && (last_ + 1) * unit_ < start_ + footprint_) ++last_;
  }

  int first() const { return first_; }
  int count() const { return last_ - first_ + 1; }
  int64_t total() const { return footprint_ * scale_; }

  // What sticks out of the picture counts toward the sample at the edge.
  int64_t overlap(int tap) const {
    const int source = first_ + tap;
    return scale_ * ((source == last_ ? start_ + footprint_ : (source + 1) * unit_) -
                     (tap == 0 ? start_ : source * unit_));
  }

 private:
  const Axis& axis_;
  int64_t scale_;  // gives the shorter last footprint the same total
  int64_t pitch_, unit_, footprint_, start_;
  int targets_ = 0, first_ = 0, last_ = 0;
};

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

Taps area_taps(const Axis& axis, int64_t max_exact_total) {
  AreaWalk walk(axis);
  if (walk.total() > max_exact_total) {
    const auto find_shares = [&](int /*target*/, Shares& shares) {
      walk.next_target();
      shares.first = walk.first();
      for (int tap = 0; tap < walk.count(); ++tap)
        shares.values.push_back(static_cast<double>(walk.overlap(tap)));
    };
    return make_taps(axis, kFineTotal, find_shares, round_running_sum);
  }
  Taps taps = empty_taps(axis.target_length, walk.total());
  for (int target = 0; target < axis.target_length; ++target) {
    walk.next_target();
    set_window(taps, target, {axis.begin + walk.first(), walk.count(), 1},
               [&](int tap) { return static_cast<int32_t>(walk.overlap(tap)); });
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
  if (method == ScaleMethod::Area) return area_taps(axis, max_exact_total);
  const int64_t total = method == ScaleMethod::Nearest ? 1 : kFineTotal;
  const auto find_shares = [&](int target, Shares& shares) {
    if (method == ScaleMethod::Nearest) return nearest_shares(axis, target, shares);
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
