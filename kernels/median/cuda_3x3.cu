// Windows up to 3x3, near the speed of a copy: a thread filters 16 bytes of a few rows in registers.
//
// Interleaved components are never taken apart. A row is a row of bytes, and the layout only says how far
// each byte's neighbours are.
#include <algorithm>

#include "kernels/core/launch.hpp"
#include "kernels/median/cuda_samples.cuh"
#include "kernels/median/job.hpp"
#include "kernels/median/network.hpp"

namespace cudaimage {
namespace {

constexpr int kWords = 4;
constexpr int kBytes = 4 * kWords;
constexpr int kRows = 4;
constexpr int kThreadsAcross = 16;
constexpr int kThreadsDown = 8;
constexpr int kBlockBytes = kThreadsAcross * kBytes;
constexpr int kBlockRows = kThreadsDown * kRows;

struct BytePlane {
  Plane input, output;
  int row_bytes, rows;
  int row_above, row_below;  // what stands for the rows just outside; -1 for black
  uint32_t steps;            // for each byte of a word, a nibble with the distance to its neighbours
  uint32_t black;            // a word of it
};

struct BytePlanes {
  BytePlane planes[kMaxPlanes];
  Border border;
};

// A thread's words of one row, between the word before them and the word after.
struct RowWords {
  uint32_t words[kWords + 2];
};

// Masks of the bytes in a word whose neighbour is outside the picture.
struct MissingNeighbours {
  uint32_t left = 0, right = 0;
};

__device__ MissingNeighbours missing_neighbours(const BytePlane& plane, int word_x) {
  MissingNeighbours missing;
#pragma unroll
  for (int byte = 0; byte < 4; ++byte) {
    const int step = static_cast<int>(plane.steps >> 4 * byte & 0xf);
    if (word_x + byte < step) missing.left |= 0xffU << 8 * byte;
    if (word_x + byte + step >= plane.row_bytes) missing.right |= 0xffU << 8 * byte;
  }
  return missing;
}

template <bool kAtBorder>
__device__ __forceinline__ RowWords load_row(const BytePlane& plane, int x, int y) {
  if (kAtBorder) y = y < 0 ? plane.row_above : (y < plane.rows ? y : plane.row_below);
  const uint32_t black = plane.black;
  if (kAtBorder && y < 0) return {{black, black, black, black, black, black}};
  const auto* words = reinterpret_cast<const uint32_t*>(plane.input.data + y * plane.input.stride + x);
  const uint4 own = __ldg(reinterpret_cast<const uint4*>(words));
  const uint32_t before = !kAtBorder || x > 0 ? __ldg(words - 1) : 0;
  const uint32_t after = !kAtBorder || x + kBytes < plane.row_bytes ? __ldg(words + kWords) : 0;
  return {{before, own.x, own.y, own.z, own.w, after}};
}

// For each byte of a word, the bytes in its row of the window.
template <int kRadiusX, bool kAtBorder>
__device__ __forceinline__ network::Run<uint32_t, 2 * kRadiusX + 1> window_row(
    const BytePlane& plane, Border border, const MissingNeighbours& missing, const uint32_t* word) {
  if constexpr (kRadiusX == 0) {
    return {{word[0]}};
  } else {
    const uint32_t left = __byte_perm(word[-1], word[0], 0x7654 - plane.steps);
    const uint32_t right = __byte_perm(word[0], word[1], 0x3210 + plane.steps);
    if (!kAtBorder) return {{left, word[0], right}};
    const uint32_t unmirrored = border == Border::Zero ? plane.black : word[0];
    const auto mend = [&](uint32_t side, uint32_t mask, uint32_t opposite) {
      return (side & ~mask) | ((border == Border::Reflect ? opposite : unmirrored) & mask);
    };
    return {{mend(left, missing.left, right), word[0], mend(right, missing.right, left)}};
  }
}

// The medians of the halves of the words, after a shift to the left.
template <int kRadiusY, int kWidth>
__device__ __forceinline__ auto medians_of_halves(const network::Run<uint32_t, kWidth>* rows, int shift) {
  network::Run<SamplePair, kWidth> sorted[kRows + 2 * kRadiusY];
#pragma unroll
  for (int row = 0; row < kRows + 2 * kRadiusY; ++row) {
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sorted[row].items[index] = {rows[row].items[index] << shift};
    sorted[row] = network::sort(sorted[row]);
  }
  return network::column_medians<kRadiusY, kRows>(sorted);
}

template <bool kAtBorder>
__device__ __forceinline__ void store_row(const BytePlane& plane, int x, int y, const uint32_t* words) {
  if (kAtBorder && y >= plane.rows) return;
  uint8_t* target = plane.output.data + y * plane.output.stride + x;
  if (!kAtBorder || x + kBytes <= plane.row_bytes) {
    *reinterpret_cast<uint4*>(target) = {words[0], words[1], words[2], words[3]};
  } else {
#pragma unroll
    for (int byte = 0; byte < kBytes - 1; ++byte) {
      if (x + byte < plane.row_bytes) target[byte] = static_cast<uint8_t>(words[byte / 4] >> byte % 4 * 8);
    }
  }
}

template <class Sample, int kRadiusX, int kRadiusY, bool kAtBorder>
__device__ __forceinline__ void filter_patch(const BytePlane& plane, Border border, int x, int y) {
  constexpr int kInputRows = kRows + 2 * kRadiusY;
  RowWords input[kInputRows];
#pragma unroll
  for (int row = 0; row < kInputRows; ++row) input[row] = load_row<kAtBorder>(plane, x, y - kRadiusY + row);

  uint32_t output[kRows][kWords];
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    const MissingNeighbours missing = missing_neighbours(plane, x + 4 * word);
    network::Run<uint32_t, 2 * kRadiusX + 1> rows[kInputRows];
#pragma unroll
    for (int row = 0; row < kInputRows; ++row) {
      rows[row] = window_row<kRadiusX, kAtBorder>(plane, border, missing, &input[row].words[word + 1]);
    }
    // Bytes need no unpacking: whatever the low bytes hold, the median of 16-bit values has the median of
    // their high bytes.
    const auto odd = medians_of_halves<kRadiusY>(rows, 0);
    const auto even = sizeof(Sample) == 1 ? medians_of_halves<kRadiusY>(rows, 8) : odd;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      output[row][word] = sizeof(Sample) == 1 ? __byte_perm(even.items[row].bits, odd.items[row].bits, 0x7351)
                                              : odd.items[row].bits;
    }
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row) store_row<kAtBorder>(plane, x, y + row, output[row]);
}

template <class Sample, int kRadiusX, int kRadiusY>
__global__ void __launch_bounds__(kThreadsAcross* kThreadsDown)
    median_3x3_kernel(const __grid_constant__ BytePlanes frame) {
  const BytePlane& plane = frame.planes[blockIdx.z];
  const int left = static_cast<int>(blockIdx.x) * kBlockBytes;
  const int top = static_cast<int>(blockIdx.y) * kBlockRows;
  const int x = left + static_cast<int>(threadIdx.x) * kBytes;
  const int y = top + static_cast<int>(threadIdx.y) * kRows;
  // Whole blocks choose, since a warp that took both ways would take twice as long.
  if (left > 0 && top > 0 && left + kBlockBytes + 4 <= plane.row_bytes && top + kBlockRows < plane.rows) {
    filter_patch<Sample, kRadiusX, kRadiusY, false>(plane, frame.border, x, y);
  } else if (x < plane.row_bytes && y < plane.rows) {
    filter_patch<Sample, kRadiusX, kRadiusY, true>(plane, frame.border, x, y);
  }
}

template <class Sample>
auto kernel_for(const MedianJob& job) {
  if (job.radius_x == 0) return median_3x3_kernel<Sample, 0, 1>;
  return job.radius_y == 0 ? median_3x3_kernel<Sample, 1, 0> : median_3x3_kernel<Sample, 1, 1>;
}

BytePlanes describe_planes(const MedianJob& job, const ImageView& input, const ImageView& output) {
  BytePlanes frame{{}, job.border};
  for (int index = 0; index < job.channel_count; ++index) {
    const ComponentInfo& part = input.info().components[index];
    BytePlane& plane = frame.planes[part.plane];
    plane.input = input.planes[part.plane];
    plane.output = output.planes[part.plane];
    plane.row_bytes = job.channels[index].input.width * part.step;
    plane.rows = job.channels[index].input.height;
    plane.row_above = border_position(-1, plane.rows, job.border);
    plane.row_below = border_position(plane.rows, plane.rows, job.border);
    for (int byte = part.offset; byte < 4; byte += part.step) {
      plane.steps |= part.step * (job.sample_bytes == 1 ? 0x1 : 0x11) << 4 * byte;
      plane.black |= static_cast<uint32_t>(job.channels[index].black) << 8 * byte;
    }
  }
  return frame;
}

bool has_aligned_rows(const Plane& plane) {
  return is_aligned(plane.data, kBytes) && plane.stride % kBytes == 0;
}

}  // namespace

bool suits_3x3_kernel(const MedianJob& job, const ImageView& input, const ImageView& output) {
  if (job.radius_x > 1 || job.radius_y > 1) return false;
  for (int index = 0; index < job.channel_count; ++index) {
    const int plane = input.info().components[index].plane;
    const bool can_reflect = job.channels[index].input.width > 1;
    if (!can_reflect || !covers_plane(job, input, plane)) return false;
    if (!has_aligned_rows(input.planes[plane]) || !has_aligned_rows(output.planes[plane])) return false;
  }
  return true;
}

void launch_3x3_median(const MedianJob& job, const ImageView& input, const ImageView& output,
                       Stream& stream) {
  const BytePlanes frame = describe_planes(job, input, output);
  const int planes = job.channel_count == 1 ? 1 : input.info().plane_count;
  // NV12's chroma rows are the longer ones at an odd width.
  const int row_bytes = std::max(frame.planes[0].row_bytes, frame.planes[1].row_bytes);
  const dim3 grid(divide_up(row_bytes, kBlockBytes), divide_up(input.height, kBlockRows), planes);
  launch(stream, job.sample_bytes == 1 ? kernel_for<uint8_t>(job) : kernel_for<uint16_t>(job),
         {grid, dim3(kThreadsAcross, kThreadsDown)}, frame);
}

}  // namespace cudaimage
