// Windows up to 3x3, near the speed of a copy: a thread filters 8 bytes of a few rows in registers.
//
// Interleaved components are never taken apart. A row is a row of bytes, and the layout only says how far
// each byte's neighbours are.
#include <algorithm>

#include "kernels/median/cuda/samples.cuh"
#include "kernels/median/job.hpp"
#include "kernels/median/network.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

constexpr int kWords = 2;
constexpr int kBytes = 4 * kWords;
constexpr int kRows = 8;
constexpr int kThreadsAcross = 32;
constexpr int kThreadsDown = 4;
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

// Where the bytes of a word find their neighbours, as selectors for __byte_perm. A byte whose neighbour is
// outside the picture picks itself, so the default border costs nothing. The masks mark those bytes.
struct Neighbours {
  uint32_t left_selector, right_selector;
  uint32_t left_missing = 0, right_missing = 0;
};

__device__ __forceinline__ Neighbours find_neighbours(const BytePlane& plane, int word_x) {
  Neighbours found{0x7654 - plane.steps, 0x3210 + plane.steps};
  if (word_x > 0 && word_x + 8 <= plane.row_bytes) return found;
#pragma unroll
  for (int byte = 0; byte < 4; ++byte) {
    const int step = static_cast<int>(plane.steps >> 4 * byte & 0xf);
    if (word_x + byte < step) {
      found.left_selector += step << 4 * byte;
      found.left_missing |= 0xffU << 8 * byte;
    }
    if (word_x + byte + step >= plane.row_bytes) {
      found.right_selector -= step << 4 * byte;
      found.right_missing |= 0xffU << 8 * byte;
    }
  }
  return found;
}

// `row` points at the thread's first byte.
__device__ __forceinline__ RowWords load_row(const BytePlane& plane, int x, const uint8_t* row) {
  const auto* words = reinterpret_cast<const uint32_t*>(row);
  const uint2 own = __ldg(reinterpret_cast<const uint2*>(words));
  const uint32_t before = x > 0 ? __ldg(words - 1) : 0;
  const uint32_t after = x + kBytes < plane.row_bytes ? __ldg(words + kWords) : 0;
  return {{before, own.x, own.y, after}};
}

// The rows of a patch, and kRadiusY more on both sides. A plain patch is whole, and needs no border but the
// default one. Nearly all are, and they run half the instructions.
template <int kRadiusY, bool kPlain>
__device__ __forceinline__ void load_patch(const BytePlane& plane, int x, int y, RowWords* rows) {
  const uint8_t* column = plane.input.data + x;
  const uint8_t* next = column + y * plane.input.stride;
#pragma unroll
  for (int row = -kRadiusY; row < kRows + kRadiusY; ++row) {
    RowWords& words = rows[row + kRadiusY];
    if (kPlain && row >= 0 && row < kRows) {
      words = load_row(plane, x, next);
      next += plane.input.stride;
      continue;
    }
    const int source = y + row < 0 ? plane.row_above : (y + row < plane.rows ? y + row : plane.row_below);
    words = load_row(plane, x, column + max(source, 0) * plane.input.stride);
    if (!kPlain && source < 0) words = {{plane.black, plane.black, plane.black, plane.black}};
  }
}

// For each byte of a word, the bytes in its row of the window.
template <int kRadiusX, bool kPlain>
__device__ __forceinline__ network::Run<uint32_t, 2 * kRadiusX + 1> window_row(const BytePlane& plane,
                                                                               Border border,
                                                                               const Neighbours& neighbours,
                                                                               const uint32_t* word) {
  if constexpr (kRadiusX == 0) {
    return {{word[0]}};
  } else {
    const uint32_t left = __byte_perm(word[-1], word[0], neighbours.left_selector);
    const uint32_t right = __byte_perm(word[0], word[1], neighbours.right_selector);
    if (kPlain || border == Border::Replicate) return {{left, word[0], right}};
    const auto mend = [&](uint32_t side, uint32_t missing, uint32_t opposite) {
      return (side & ~missing) | ((border == Border::Reflect ? opposite : plane.black) & missing);
    };
    return {
        {mend(left, neighbours.left_missing, right), word[0], mend(right, neighbours.right_missing, left)}};
  }
}

using Pair = SamplePair<false>;

// A window of three rows that moves down, in the two halves of a word.
template <int kWidth>
class Window {
 public:
  __device__ __forceinline__ void push(const network::Run<uint32_t, kWidth>& row, int shift) {
    SamplePair<true> unsorted[kWidth];
#pragma unroll
    for (int index = 0; index < kWidth; ++index) unsorted[index] = {row.items[index] << shift};
    const auto sorted = network::sorted<kWidth>(unsorted);
#pragma unroll
    for (int rank = 0; rank < kWidth; ++rank) {
      ranks_[rank][0] = ranks_[rank][1];
      ranks_[rank][1] = ranks_[rank][2];
      ranks_[rank][2] = {sorted.items[rank].bits};
    }
  }

  template <int kRadiusY>
  __device__ __forceinline__ uint32_t median() const {
    if constexpr (kRadiusY == 0) {
      return ranks_[kWidth / 2][2].bits;
    } else if constexpr (kWidth == 1) {
      return of_three(1, ranks_[0]).bits;
    } else {
      // The median of nine is that of the greatest least, the middle middle and the least greatest.
      const Pair finalists[] = {of_three(2, ranks_[0]), of_three(1, ranks_[1]), of_three(0, ranks_[2])};
      return of_three(1, finalists).bits;
    }
  }

 private:
  static __device__ __forceinline__ Pair of_three(int rank, const Pair* three) {
    return network::sorted<3>(three).items[rank];
  }

  Pair ranks_[kWidth][3] = {};  // the least of each row, then the middles, then the greatest
};

__device__ __forceinline__ void store_row(uint8_t* target, int bytes_left, const uint32_t* words) {
  if (bytes_left >= kBytes) {
    *reinterpret_cast<uint2*>(target) = {words[0], words[1]};
  } else {
    uint64_t bytes = uint64_t{words[1]} << 32 | words[0];
#pragma unroll 1
    for (int index = 0; index < bytes_left; ++index, bytes >>= 8) target[index] = static_cast<uint8_t>(bytes);
  }
}

template <class Sample, int kRadiusX, int kRadiusY, bool kPlain>
__device__ __forceinline__ void filter_patch(const BytePlane plane, Border border, int x, int y) {
  constexpr int kInputRows = kRows + 2 * kRadiusY;
  RowWords input[kInputRows];
  load_patch<kRadiusY, kPlain>(plane, x, y, input);
  const Neighbours neighbours[kWords] = {find_neighbours(plane, x), find_neighbours(plane, x + 4)};

  // Bytes need no unpacking: whatever the low bytes hold, the median of 16-bit values has the median of
  // their high bytes.
  Window<2 * kRadiusX + 1> odd_bytes[kWords], even_bytes[kWords];
  uint8_t* target = plane.output.data + y * plane.output.stride + x;
#pragma unroll
  for (int row = 0; row < kInputRows; ++row) {
    uint32_t medians[kWords];
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const auto bytes =
          window_row<kRadiusX, kPlain>(plane, border, neighbours[word], &input[row].words[word + 1]);
      odd_bytes[word].push(bytes, 0);
      even_bytes[word].push(bytes, 8);
      const uint32_t odd = odd_bytes[word].template median<kRadiusY>();
      const uint32_t even = even_bytes[word].template median<kRadiusY>();
      medians[word] = sizeof(Sample) == 1 ? __byte_perm(even, odd, 0x7351) : odd;
    }
    if (row < 2 * kRadiusY) continue;
    if (!kPlain && y + row - 2 * kRadiusY == plane.rows) return;
    store_row(target, kPlain ? kBytes : plane.row_bytes - x, medians);
    target += plane.output.stride;
  }
}

template <class Sample, int kRadiusX, int kRadiusY>
struct Median3x3 : Stage<kThreadsAcross * kThreadsDown> {
  __device__ static void run(GridLayer layer, const BytePlanes& frame) {
    const BytePlane& plane = frame.planes[layer.index];
    const int left = static_cast<int>(blockIdx.x) * kBlockBytes;
    const int x = left + static_cast<int>(threadIdx.x) * kBytes;
    const int top = static_cast<int>(blockIdx.y * kBlockRows + threadIdx.y * kRows);
    if (x >= plane.row_bytes || top >= plane.rows) return;
    // The last patch moves up to be whole. It writes some rows a second time, with the same bytes.
    const int y = max(0, min(top, plane.rows - kRows));

    // Whole warps choose, since one that took both ways would take twice as long.
    const bool before_end = left + kBlockBytes + 4 <= plane.row_bytes;
    const bool whole = plane.rows >= kRows && (before_end || plane.row_bytes % kBytes == 0);
    const bool inside = left > 0 && before_end && y > 0 && y + kRows < plane.rows;
    if (whole && (inside || frame.border == Border::Replicate)) {
      filter_patch<Sample, kRadiusX, kRadiusY, true>(plane, frame.border, x, y);
    } else {
      filter_patch<Sample, kRadiusX, kRadiusY, false>(plane, frame.border, x, y);
    }
  }
};

template <class Sample>
auto kernel_for(const MedianJob& job) {
  if (job.radius_x == 0) return kernel_of<Median3x3<Sample, 0, 1>>();
  return job.radius_y == 0 ? kernel_of<Median3x3<Sample, 1, 0>>() : kernel_of<Median3x3<Sample, 1, 1>>();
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
  // The kernel filters every byte of a row, and these rows have some that must stay.
  const bool packed_yuv = input.info().model == ColorModel::Yuv && input.info().plane_count == 1;
  if (packed_yuv && (job.channel_count == 1 || input.width % 2 != 0)) return false;
  for (int index = 0; index < job.channel_count; ++index) {
    const int plane = input.info().components[index].plane;
    if (job.channels[index].input.step > 4) return false;    // its neighbours lie past the next word
    if (job.channels[index].input.width == 1) return false;  // it has no neighbour to reflect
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
