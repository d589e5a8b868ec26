// The CPU converts colours a row at a time, with one line of samples for each component, so that the
// arithmetic vectorises. These are the steps. Include this after kernels/core/simd.hpp: it too is read for
// each instruction set.
#include <cstring>
#include <utility>

#include "kernels/color/backdrop.hpp"
#include "kernels/color/jfif.hpp"
#include "kernels/core/aligned_array.hpp"
#include "kernels/core/common_bits.hpp"
#include "kernels/core/grid.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Colors = std::array<const uint8_t*, 3>;

// Each has a few samples to spare.
template <class Sample = uint8_t>
class Lines {
 public:
  Lines(int count, int width) : pitch_(spread_pitch(width + kSpare)), samples_(count * pitch_) {}

  Sample* operator[](int index) const { return samples_.data() + index * pitch_; }
  ptrdiff_t pitch() const { return pitch_; }

 private:
  static constexpr int kSpare = 8;

  ptrdiff_t pitch_;
  AlignedArray<Sample> samples_;
};

inline bool needs_only_first(const ColorTransform& transform, int component) {
  return transform.rows[component][1] == 0 && transform.rows[component][2] == 0;
}

inline bool keeps_chroma_apart(const ColorTransform& transform) {
  return transform.rows[1][0] == 0 && transform.rows[2][0] == 0;
}

// Calls whole(x) for vectors that cover a line, the last of which overlaps; or single(x) if it is shorter
// than one.
template <class Lane = uint8_t, class Whole, class Single>
HWY_INLINE void for_each_vector(int count, Whole whole, Single single) {
  constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<Lane>());
  if (count < kLanes) {
    for (int x = 0; x < count; ++x) single(x);
    return;
  }
  for (int x = 0; x < count; x += kLanes) whole(std::min(x, count - kLanes));
}

// The terms of a ColorTransform for a vector of 16-bit lanes. With the even and the odd lanes apart, widening
// and narrowing take no shuffles.
struct Terms {
  using Words = hn::ScalableTag<int32_t>;
  using Halves = hn::ScalableTag<int16_t>;
  using Bytes = hn::Rebind<uint8_t, Halves>;

  hn::Vec<Words> even, odd;
};

HWY_INLINE Terms load_terms(const uint8_t* samples) {
  const auto pairs =
      hn::BitCast(Terms::Words(), hn::PromoteTo(Terms::Halves(), hn::LoadU(Terms::Bytes(), samples)));
  return {pairs & hn::Set(Terms::Words(), 0xffff), hn::ShiftRight<16>(pairs)};
}

HWY_INLINE Terms constant_terms(int32_t value) {
  return {hn::Set(Terms::Words(), value), hn::Set(Terms::Words(), value)};
}
HWY_INLINE Terms operator*(const Terms& terms, int32_t factor) {
  return {terms.even * hn::Set(Terms::Words(), factor), terms.odd * hn::Set(Terms::Words(), factor)};
}
HWY_INLINE Terms operator+(const Terms& a, const Terms& b) { return {a.even + b.even, a.odd + b.odd}; }

// The upper half of each sum, clipped.
HWY_INLINE void store_samples(const Terms& sums, uint8_t* samples) {
  const Terms::Halves d;
  const auto halves = hn::OddEven(hn::BitCast(d, sums.odd), hn::BitCast(d, hn::ShiftRight<16>(sums.even)));
  hn::StoreU(hn::DemoteTo(Terms::Bytes(), halves), Terms::Bytes(), samples);
}

// For a component whose factors are zero but for those from kBegin to kEnd.
template <int kBegin, int kEnd>
void transform_terms(const ColorTransform transform, int component, const Colors from, int count,
                     uint8_t* to) {
  const auto [first, second, third, offset] = transform.rows[component];
  const std::array factors{first, second, third};
  const Terms start = constant_terms(offset);
  const auto whole = [&](int x) HWY_ATTR {
    Terms sums = start;
    for (int index = kBegin; index < kEnd; ++index)
      sums = sums + load_terms(from[index] + x) * factors[index];
    store_samples(sums, to + x);
  };
  for_each_vector<int16_t>(count, whole, [&](int x) {
    const auto at = [&](int index) { return index >= kBegin && index < kEnd ? from[index][x] : 0; };
    to[x] = transform.apply(component, at(0), at(1), at(2));
  });
}

// Returns the result: `to`, or the input that is the same.
inline const uint8_t* transform_line(const ColorTransform& transform, int component, const Colors& from,
                                     int count, uint8_t* to) {
  using namespace jfif_colors;
  const int32_t* row = transform.rows[component];
  if (row[component] == kOne && row[(component + 1) % 3] == 0 && row[(component + 2) % 3] == 0 &&
      row[3] == kHalf)
    return from[component];
  const auto apply = needs_only_first(transform, component)
                         ? transform_terms<0, 1>
                         : (row[0] == 0 ? transform_terms<1, 3> : transform_terms<0, 3>);
  apply(transform, component, from, count, to);
  return to;
}

// From YUV to RGB, luma has one factor, red has no Cb and blue has no Cr.
inline void transform_to_rgb(const ColorTransform transform, const Colors from, int count,
                             const std::array<uint8_t*, 3> to) {
  const auto &red = transform.rows[0], &green = transform.rows[1], &blue = transform.rows[2];
  const auto whole = [&](int x) HWY_ATTR {
    const Terms luma = load_terms(from[0] + x) * red[0], cb = load_terms(from[1] + x),
                cr = load_terms(from[2] + x);
    store_samples(luma + cr * red[2] + constant_terms(red[3]), to[0] + x);
    store_samples(luma + cb * green[1] + cr * green[2] + constant_terms(green[3]), to[1] + x);
    store_samples(luma + cb * blue[1] + constant_terms(blue[3]), to[2] + x);
  };
  for_each_vector<int16_t>(count, whole, [&](int x) {
    for (int index = 0; index < 3; ++index)
      to[index][x] = transform.apply(index, from[0][x], from[1][x], from[2][x]);
  });
}

// As transform_line(), for all three.
inline Colors transform_colors(const ColorTransform& transform, const Colors& from, int count,
                               const std::array<uint8_t*, 3>& to) {
  const auto& [first, second, third] = transform.rows;
  if (first[0] == second[0] && first[0] == third[0] && first[1] == 0 && third[2] == 0) {
    transform_to_rgb(transform, from, count, to);
    return {to[0], to[1], to[2]};
  }
  const auto line = [&](int index) { return transform_line(transform, index, from, count, to[index]); };
  return {line(0), line(1), line(2)};
}

inline void transform_into(const ColorTransform& transform, int component, const Colors& from, int count,
                           uint8_t* to) {
  if (const uint8_t* result = transform_line(transform, component, from, count, to); result != to)
    std::memcpy(to, result, count);
}

template <int kBytes>
void interleave(const std::array<const uint8_t*, kMaxComponents> from, int count, uint8_t* to) {
  const hn::ScalableTag<uint8_t> d;
  const auto whole = [&](int x) HWY_ATTR {
    const auto line = [&](int index) HWY_ATTR { return hn::LoadU(d, from[index] + x); };
    if constexpr (kBytes == 2) hn::StoreInterleaved2(line(0), line(1), d, to + x * kBytes);
    if constexpr (kBytes == 3) hn::StoreInterleaved3(line(0), line(1), line(2), d, to + x * kBytes);
    if constexpr (kBytes == 4) hn::StoreInterleaved4(line(0), line(1), line(2), line(3), d, to + x * kBytes);
  };
  for_each_vector(count, whole, [&](int x) {
    for (int index = 0; index < kBytes; ++index) to[x * kBytes + index] = from[index][x];
  });
}

// `from` has a line for each byte of a pixel.
inline void interleave(const std::array<const uint8_t*, kMaxComponents>& from, int bytes, int count,
                       uint8_t* to) {
  (bytes == 2 ? interleave<2> : (bytes == 3 ? interleave<3> : interleave<4>))(from, count, to);
}

template <int kBytes>
void deinterleave(const uint8_t* from, int count, const std::array<uint8_t*, kMaxComponents> to) {
  const hn::ScalableTag<uint8_t> d;
  const auto whole = [&](int x) HWY_ATTR {
    hn::Vec<decltype(d)> lines[kMaxComponents];
    if constexpr (kBytes == 3) hn::LoadInterleaved3(d, from + x * kBytes, lines[0], lines[1], lines[2]);
    if constexpr (kBytes == 4)
      hn::LoadInterleaved4(d, from + x * kBytes, lines[0], lines[1], lines[2], lines[3]);
    for (int index = 0; index < kBytes; ++index) hn::StoreU(lines[index], d, to[index] + x);
  };
  for_each_vector(count, whole, [&](int x) {
    for (int index = 0; index < kBytes; ++index) to[index][x] = from[x * kBytes + index];
  });
}

// Writes each of `count` samples `times` times.
inline void repeat(const uint8_t* __restrict from, int count, int times, uint8_t* __restrict to) {
  const auto as_words = [&]<class Word>(Word ones) HWY_ATTR {
    for (ptrdiff_t x = 0; x < count; ++x) reinterpret_cast<Word*>(to)[x] = from[x] * ones;
  };
  if (times == 2) return as_words(uint16_t{0x0101});
  if (times == 4) return as_words(uint32_t{0x01010101});
  for (int x = 0; x < count * times; ++x) to[x] = from[x / times];
}

// The rows of an 8-bit picture. A result lasts until the next call of that function.
class PictureReader {
 public:
  // `alpha` is the fourth byte of a pixel that has one, even if that is only padding.
  PictureReader(const SubsampledView* sources, const ComponentView& alpha, const Backdrop& backdrop,
                int width)
      : sources_{sources[0], sources[1], sources[2]},
        alpha_(alpha),
        backdrop_(backdrop),
        width_(width),
        lines_(kLines, width) {}

  // For each pixel, on the backdrop.
  Colors colors(int y) {
    const int step = sources_[0].view.step;
    if (step < 3) return {luma(y), full_size(1, y), full_size(2, y)};
    const uint8_t* first = std::min(
        {sources_[0].view.data, sources_[2].view.data, step == 4 ? alpha_.data : sources_[0].view.data});
    (step == 3 ? deinterleave<3> : deinterleave<4>)(first + y * sources_[0].view.stride, width_,
                                                    {lines_[0], lines_[1], lines_[2], lines_[3]});
    if (step == 4) alphas_ = lines_[alpha_.data - first];
    const bool shows_backdrop = backdrop_.is_used && common_bits<uint8_t>(alphas_, width_) != 255;
    Colors colors{};
    for (int index = 0; index < 3; ++index) {
      uint8_t* line = lines_[sources_[index].view.data - first];
      if (shows_backdrop) lay_on_backdrop(index, line);
      colors[index] = line;
    }
    return colors;
  }

  // Of the last colors().
  const uint8_t* alphas() const { return alphas_; }

  // These are for YUV and grey.
  const uint8_t* luma(int y) { return samples(0, y); }
  // Chroma as it is stored. The first line only holds a place.
  Colors chroma(int row) {
    const uint8_t* blue = samples(1, row);
    return {blue, blue, samples(2, row)};
  }

 private:
  static constexpr int kLines = 5;

  const uint8_t* samples(int component, int row) {
    const ComponentView& view = sources_[component].view;
    if (view.step == 1) return view.at(0, row);
    copy_grid({lines_[component], 1, 0}, {view.at(0, row), view.step, 0},
              divide_up(width_, 1 << sources_[component].shift_x), 1);
    return lines_[component];
  }

  const uint8_t* full_size(int component, int y) {
    const auto& [view, shift_x, shift_y] = sources_[component];
    if (shift_x == 0) return samples(component, y >> shift_y);
    uint8_t* line = lines_[2 + component];
    if (std::exchange(repeated_rows_[component], y >> shift_y) != y >> shift_y)
      repeat(samples(component, y >> shift_y), divide_up(width_, 1 << shift_x), 1 << shift_x, line);
    return line;
  }

  void lay_on_backdrop(int component, uint8_t* __restrict line) const {
    const Backdrop backdrop = backdrop_;
    const uint8_t* alphas = alphas_;
    for (int x = 0, width = width_; x < width; ++x) line[x] = backdrop.under(component, line[x], alphas[x]);
  }

  SubsampledView sources_[3];
  ComponentView alpha_;
  Backdrop backdrop_;
  int width_;
  Lines<> lines_;
  const uint8_t* alphas_ = nullptr;
  int repeated_rows_[3] = {-1, -1, -1};
};

}  // namespace cudaimage::color::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
