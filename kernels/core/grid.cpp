#include "kernels/core/grid.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#define HWY_TARGET_INCLUDE "kernels/core/grid.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::HWY_NAMESPACE {
namespace {

constexpr int kBlockBytes = 16;  // shuffles within these are the quick ones
constexpr int kSquareSide = 64;  // its cache lines stay until they are used up

template <int kBytes>
void copy_each(TargetGrid to, SourceGrid from, int width, int height) {
  const int side = std::abs(from.step_x) > std::abs(from.step_y) && height > 1 ? kSquareSide : width;
  for (int left = 0; left < width; left += side) {
    for (int y = 0; y < height; ++y) {
      const int right = std::min(left + side, width);
#pragma GCC unroll 4
      for (int x = left; x < right; ++x) std::memcpy(to.at(x, y), from.at(x, y), kBytes);
    }
  }
}

template <class Element, int kStep>
void gather(TargetGrid to, SourceGrid from, int width, int height) {
  for (int y = 0; y < height; ++y) {
    uint8_t* __restrict target = to.at(0, y);
    const uint8_t* __restrict source = from.at(0, y);
    for (ptrdiff_t x = 0; x < width; ++x) {
      Element element;
      std::memcpy(&element, source + x * kStep * ptrdiff_t{sizeof element}, sizeof element);
      std::memcpy(target + x * sizeof element, &element, sizeof element);
    }
  }
}

// Each block of the vectors is transposed by itself.
template <class Element, class Bytes>
HWY_INLINE void transpose_tile(Bytes bytes, TargetGrid to, SourceGrid from) {
  constexpr int kSide = kBlockBytes / sizeof(Element);
  const hn::Repartition<Element, Bytes> d;
  hn::Vec<decltype(d)> columns[kSide], next[kSide];
#pragma GCC unroll 16
  for (int x = 0; x < kSide; ++x) columns[x] = hn::BitCast(d, hn::LoadU(bytes, from.at(x, 0)));
#pragma GCC unroll 4
  for (int done = 1; done < kSide; done *= 2) {
#pragma GCC unroll 8
    for (int x = 0; x < kSide / 2; ++x) {
      next[2 * x] = hn::InterleaveLower(d, columns[x], columns[x + kSide / 2]);
      next[2 * x + 1] = hn::InterleaveUpper(d, columns[x], columns[x + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int x = 0; x < kSide; ++x) columns[x] = next[x];
  }
  const hn::Full128<uint8_t> block;
#pragma GCC unroll 16
  for (int y = 0; y < kSide; ++y) {
    const auto rows = hn::BitCast(bytes, columns[y]);
    if constexpr (hn::MaxLanes(Bytes()) == kBlockBytes) {
      hn::StoreU(rows, block, to.at(0, y));
    } else {
      hn::StoreU(hn::LowerHalf(block, rows), block, to.at(0, y));
      hn::StoreU(hn::UpperHalf(block, rows), block, to.at(0, y + kSide));
    }
  }
}

// The source's columns and the target's rows are contiguous. The last tile of each direction overlaps the one
// before.
template <class Element>
void transpose(TargetGrid to, SourceGrid from, int width, int height) {
  using Bytes = hn::CappedTag<uint8_t, 2 * kBlockBytes>;
  constexpr int kWidth = kBlockBytes / sizeof(Element), kHeight = hn::MaxLanes(Bytes()) / sizeof(Element);
  if (width < kWidth || height < kHeight) return copy_each<sizeof(Element)>(to, from, width, height);
  for (int left = 0; left < width; left += kSquareSide) {
    for (int top = 0; top < height; top += kHeight) {
      for (int next = left; next < std::min(left + kSquareSide, width); next += kWidth) {
        const int x = std::min(next, width - kWidth), y = std::min(top, height - kHeight);
        transpose_tile<Element>(Bytes(), to.from(x, y), from.from(x, y));
      }
    }
  }
}

template <class Element>
void copy_words(TargetGrid to, SourceGrid from, int width, int height) {
  constexpr ptrdiff_t kBytes = sizeof(Element);
  if (to.step_x != kBytes) return copy_each<kBytes>(to, from, width, height);
  if (from.step_x == -kBytes) return gather<Element, -1>(to, from, width, height);
  if (from.step_y == kBytes) return transpose<Element>(to, from, width, height);
  if (from.step_x == 2 * kBytes) return gather<Element, 2>(to, from, width, height);
  if (from.step_x == 4 * kBytes) return gather<Element, 4>(to, from, width, height);
  copy_each<kBytes>(to, from, width, height);
}

void copy_unlike_rows(TargetGrid to, SourceGrid from, int width, int height, int element_bytes) {
  if (element_bytes == 1) return copy_words<uint8_t>(to, from, width, height);
  if (element_bytes == 2) return copy_words<uint16_t>(to, from, width, height);
  if (element_bytes == 3) return copy_each<3>(to, from, width, height);
  if (element_bytes == 4) return copy_words<uint32_t>(to, from, width, height);
  copy_words<uint64_t>(to, from, width, height);
}

}  // namespace
}  // namespace cudaimage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage {

HWY_EXPORT(copy_unlike_rows);

// The copy is first restated, so that the target runs forward along its rows and the source downward.
void copy_grid(TargetGrid to, SourceGrid from, int width, int height, int element_bytes) {
  if (width <= 0 || height <= 0) return;
  const auto mirror = [](auto& grid, int length) {
    grid = {grid.at(length - 1, 0), -grid.step_x, grid.step_y};
  };
  const auto swap_axes = [&] {
    to = to.transposed();
    from = from.transposed();
    std::swap(width, height);
  };
  if (height > 1 && std::abs(to.step_x) > std::abs(to.step_y)) swap_axes();
  if (to.step_x < 0) mirror(to, width), mirror(from, width);
  swap_axes();
  if (from.step_x < 0) mirror(to, width), mirror(from, width);
  swap_axes();
  if (to.step_x != element_bytes || from.step_x != element_bytes)
    return HWY_DYNAMIC_DISPATCH(copy_unlike_rows)(to, from, width, height, element_bytes);
  for (int y = 0; y < height; ++y) std::memcpy(to.at(0, y), from.at(0, y), size_t{1} * width * element_bytes);
}

}  // namespace cudaimage
#endif
