// A gather, in one launch for all planes. A thread block writes a square, so that the cache lines which it
// reads are used up whichever way its source lies.
#include "kernels/downscale/turn.hpp"

#include <algorithm>
#include <utility>

#include "kernels/runtime/launch.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage {
namespace {

constexpr int kRun = 4;  // elements that a thread writes at once
constexpr int kTileSide = 32;
constexpr int kThreadsAcross = kTileSide / kRun;

// The source, along one direction of the target.
struct Walk {
  ptrdiff_t step;
  int last;

  CUDAIMAGE_HOST_DEVICE ptrdiff_t offset(int index) const { return (index < last ? index : last) * step; }
};

// The samples of one component, or the pixels of a plane whose components move together.
struct Strand {
  const uint8_t* origin;
  Walk across, down;
  ComponentView target;
  int element_bytes;
  int mean_shift;                  // log2 of the samples along a row that make one
  int repeat_shift, repeat_phase;  // log2 of the rows that share one, and how many the first lacks
};

struct Strands {
  Strand strands[kMaxComponents];
  int count;
};

template <class Element>
struct alignas(sizeof(Element) < 4 ? kRun * sizeof(Element) : 16) Run {
  Element elements[kRun];
};

template <class Element>
CUDAIMAGE_HOST_DEVICE Element gather(const Strand& strand, const uint8_t* line, int x) {
  const auto at = [&](int index) {
    return *reinterpret_cast<const Element*>(line + strand.across.offset(index));
  };
  if (sizeof(Element) > 2 || strand.mean_shift == 0) return at(x);
  const int count = 1 << strand.mean_shift;
  unsigned sum = count / 2;
  for (int index = 0; index < count; ++index) sum += at(x * count + index);
  return static_cast<Element>(sum >> strand.mean_shift);
}

template <class Element>
CUDAIMAGE_HOST_DEVICE void move_elements(const Strand& strand, int x, int y) {
  const uint8_t* line = strand.origin + strand.down.offset((y + strand.repeat_phase) >> strand.repeat_shift);
  Run<Element> run;
  CUDAIMAGE_UNROLL
  for (int index = 0; index < kRun; ++index) run.elements[index] = gather<Element>(strand, line, x + index);
  const ComponentView& target = strand.target;
  uint8_t* to = target.at(x, y);
  if (x + kRun <= target.width && target.step == sizeof(Element) && is_aligned(to, alignof(Run<Element>))) {
    *reinterpret_cast<Run<Element>*>(to) = run;
    return;
  }
  CUDAIMAGE_UNROLL
  for (int index = 0; index < kRun; ++index) {
    if (x + index < target.width) *reinterpret_cast<Element*>(to + index * target.step) = run.elements[index];
  }
}

CUDAIMAGE_HOST_DEVICE void move_run(const Strand& strand, int x, int y) {
  if (x >= strand.target.width || y >= strand.target.height) return;
  if (strand.element_bytes == 1) return move_elements<uint8_t>(strand, x, y);
  if (strand.element_bytes == 2) return move_elements<uint16_t>(strand, x, y);
  if (strand.element_bytes == 4) return move_elements<uint32_t>(strand, x, y);
  move_elements<uint64_t>(strand, x, y);
}

__global__ void __launch_bounds__(kThreadsAcross* kTileSide)
    turn_kernel(const __grid_constant__ Strands strands) {
  move_run(strands.strands[blockIdx.z], static_cast<int>(blockIdx.x * kTileSide + threadIdx.x * kRun),
           static_cast<int>(blockIdx.y * kTileSide + threadIdx.y));
}

void turn_on_host(const Strand& shared) {
  parallel_for(shared.target.height, 4 * kTileSide, [&](int begin, int end) {
    const Strand strand = shared;  // which the stores cannot alias
    for (int left = 0; left < strand.target.width; left += 4 * kTileSide) {
      for (int y = begin; y < end; ++y) {
        for (int x = left; x < left + 4 * kTileSide; x += kRun) move_run(strand, x, y);
      }
    }
  });
}

Strand make_strand(const ImageView& input, const ImageView& output, int component, const Turn& turn) {
  const ComponentInfo &from = input.info().components[component], &to = output.info().components[component];
  const ComponentView source = input.component(component);
  Strand strand{
      source.at(turn.mirrors_columns ? source.width - 1 : 0, turn.mirrors_rows ? source.height - 1 : 0),
      {turn.mirrors_columns ? -source.step : source.step, source.width - 1},
      {turn.mirrors_rows ? -source.stride : source.stride, source.height - 1},
      output.component(component),
      input.info().sample_bytes,
      0,
      0,
      0};
  strand.target.width = static_cast<int>(output.row_bytes(to.plane) / to.step);  // YUY2 has whole pairs
  if (!turn.swaps_sides) return strand;
  std::swap(strand.across, strand.down);
  strand.mean_shift = to.shift_x - from.shift_y;
  strand.repeat_shift = from.shift_x - to.shift_y;
  if (turn.mirrors_columns && strand.repeat_shift > 0)
    strand.repeat_phase = (source.width << from.shift_x) - input.width;
  return strand;
}

// Whether the pixels of the component's plane can move as words.
bool moves_whole(const ImageView& input, const ImageView& output, const ComponentInfo& part,
                 const Turn& turn) {
  const auto aligned = [&](const Plane& plane) {
    return is_aligned(plane.data, part.step) && plane.stride % part.step == 0;
  };
  const auto alike = [&](const ComponentInfo& other) {
    return other.step == 0 || other.plane != part.plane || other.shift_x == part.shift_x;
  };
  return input.format == output.format && part.step != 3 &&
         (!turn.swaps_sides || part.shift_x == part.shift_y) &&
         std::ranges::all_of(input.info().components, alike) && aligned(input.planes[part.plane]) &&
         aligned(output.planes[part.plane]);
}

}  // namespace

void turn_picture(const ImageView& input, const ImageView& output, const Turn& turn, Stream& stream) {
  Strands all{};
  for (int component = 0; component < input.info().component_count; ++component) {
    const ComponentInfo& part = input.info().components[component];
    const bool whole = moves_whole(input, output, part, turn);
    if (whole && part.offset > 0) continue;
    Strand& strand = all.strands[all.count++] = make_strand(input, output, component, turn);
    if (whole) strand.element_bytes = part.step;
  }
  if (!stream.on_gpu()) {
    std::for_each_n(all.strands, all.count, turn_on_host);
    return;
  }
  launch(stream, turn_kernel,
         {dim3(divide_up(output.width, kTileSide), divide_up(output.height, kTileSide), all.count),
          dim3(kThreadsAcross, kTileSide)},
         all);
}

}  // namespace cudaimage
