// The CPU converts colours a row at a time, with one line of samples for each component, so that the
// arithmetic vectorises. These are the steps. Include this after kernels/core/simd.hpp: it too is read for
// each instruction set.
#include <hwy/aligned_allocator.h>

#include <cstring>
#include <utility>

#include "kernels/color/backdrop.hpp"
#include "kernels/color/jfif.hpp"
#include "kernels/core/grid.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Colors = std::array<const uint8_t*, 3>;

// Each has a few samples to spare.
template <class Sample = uint8_t>
class Lines {
 public:
  Lines(int count, int width)
      : pitch_(round_up(width + kSpare, kSpare)), samples_(hwy::AllocateAligned<Sample>(count * pitch_)) {
    if (!samples_) throw std::bad_alloc();
  }

  Sample* operator[](int index) const { return &samples_[index * pitch_]; }
  ptrdiff_t pitch() const { return pitch_; }

 private:
  static constexpr int kSpare = 64;

  ptrdiff_t pitch_;
  hwy::AlignedFreeUniquePtr<Sample[]> samples_;
};

inline bool needs_only_first(const ColorTransform& transform, int component) {
  return transform.rows[component][1] == 0 && transform.rows[component][2] == 0;
}

inline bool keeps_chroma_apart(const ColorTransform& transform) {
  return transform.rows[1][0] == 0 && transform.rows[2][0] == 0;
}

// Returns the result: `to`, or the input that is the same.
HWY_NOINLINE inline const uint8_t* transform_line(ColorTransform transform, int component, const Colors& from,
                                                  int count, uint8_t* __restrict to) {
  using namespace jfif_colors;
  const int32_t* row = transform.rows[component];
  if (row[component] == kOne && row[(component + 1) % 3] == 0 && row[(component + 2) % 3] == 0 &&
      row[3] == kHalf)
    return from[component];
  const auto [first, second, third] = from;
  // Zeros save their multiplications.
  const auto apply = [&](bool has_first, bool has_second, bool has_third) HWY_ATTR
      __attribute__((always_inline)) {
    const ColorTransform own = transform;
    for (int x = 0; x < count; ++x)
      to[x] = own.apply(component, has_first ? first[x] : 0, has_second ? second[x] : 0,
                        has_third ? third[x] : 0);
  };
  if (needs_only_first(transform, component)) {
    apply(true, false, false);
  } else if (row[0] == 0) {
    apply(false, true, true);
  } else if (row[1] == 0) {
    apply(true, false, true);
  } else if (row[2] == 0) {
    apply(true, true, false);
  } else {
    apply(true, true, true);
  }
  return to;
}

inline void transform_into(const ColorTransform& transform, int component, const Colors& from, int count,
                           uint8_t* to) {
  if (const uint8_t* result = transform_line(transform, component, from, count, to); result != to)
    std::memcpy(to, result, count);
}

// Calls whole(x) for vectors that cover a line, the last of which overlaps; or single(x) if it is shorter
// than one.
template <class Whole, class Single>
HWY_INLINE void for_each_vector(int count, Whole whole, Single single) {
  constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<uint8_t>());
  for (int x = 0; x < count && count >= kLanes; x += kLanes) whole(std::min(x, count - kLanes));
  for (int x = 0; x < count && count < kLanes; ++x) single(x);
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
    Colors colors{};
    for (int index = 0; index < 3; ++index) {
      uint8_t* line = lines_[sources_[index].view.data - first];
      if (backdrop_.is_used) lay_on_backdrop(index, line);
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
