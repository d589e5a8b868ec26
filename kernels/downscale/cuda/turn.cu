// A gather, in one launch for all planes. A thread block writes a square, so that the cache lines which it
// reads are used up whichever way its source lies.
#include "kernels/downscale/turn.hpp"

#include <algorithm>
#include <utility>

#include "kernels/downscale/strand.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

using namespace turning;

constexpr int kRun = 4;  // elements that a thread writes at once
constexpr int kTileSide = 32;
constexpr int kThreadsAcross = kTileSide / kRun;

struct Strands {
  Strand strands[kMaxComponents];
  int count;
};

template <class Element>
struct alignas(sizeof(Element) < 4 ? kRun * sizeof(Element) : 16) Run {
  Element elements[kRun];
};

template <class Element>
CUDAIMAGE_HOST_DEVICE Element gather(const Strand& strand, int x, int y) {
  const Walk &across = strand.across, &down = strand.down;
  const auto at = [&](ptrdiff_t offset) { return *reinterpret_cast<const Element*>(strand.origin + offset); };
  if (sizeof(Element) > 2 || !strand.resamples) return at(across.offset(x) + down.offset(y));
  unsigned sum = 0;
  for (int row = y << down.target_shift; row < (y + 1) << down.target_shift; ++row) {
    for (int column = x << across.target_shift; column < (x + 1) << across.target_shift; ++column)
      sum += at(across.offset_of_pixel(column) + down.offset_of_pixel(row));
  }
  return static_cast<Element>(strand.mean(sum));
}

template <class Element>
CUDAIMAGE_HOST_DEVICE void move_elements(const Strand& strand, int x, int y) {
  Run<Element> run;
  CUDAIMAGE_UNROLL
  for (int index = 0; index < kRun; ++index) run.elements[index] = gather<Element>(strand, x + index, y);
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

struct TurnStage : Stage<kThreadsAcross * kTileSide> {
  __device__ static void run(GridLayer layer, const Strands& strands) {
    move_run(strands.strands[layer.index], static_cast<int>(blockIdx.x * kTileSide + threadIdx.x * kRun),
             static_cast<int>(blockIdx.y * kTileSide + threadIdx.y));
  }
};

Strand make_strand(const ImageView& input, const ImageView& output, int component, const Flips& turn) {
  const ComponentInfo &from = input.info().components[component], &to = output.info().components[component];
  const ComponentView source = input.component(component);
  const auto walk = [](bool mirrors, ptrdiff_t step, int samples, int shift, int pixels) {
    return Walk{mirrors ? -step : step, samples - 1, shift, 0, mirrors ? (samples << shift) - pixels : 0};
  };
  Strand strand{
      source.at(turn.mirrors_columns ? source.width - 1 : 0, turn.mirrors_rows ? source.height - 1 : 0),
      walk(turn.mirrors_columns, source.step, source.width, from.shift_x, input.width),
      walk(turn.mirrors_rows, source.stride, source.height, from.shift_y, input.height),
      output.component(component),
      input.info().sample_bytes,
      input.info().depth.shift,
      false};
  strand.target.width = static_cast<int>(output.row_bytes(to.plane) / to.step);  // YUY2 has whole pairs
  if (turn.swaps_sides) std::swap(strand.across, strand.down);
  strand.across.target_shift = to.shift_x;
  strand.down.target_shift = to.shift_y;
  strand.resamples = !strand.across.keeps_samples() || !strand.down.keeps_samples();
  return strand;
}

// Whether the pixels of the component's plane can move as words. The host also moves three bytes at once.
bool moves_whole(const ImageView& input, const ImageView& output, const ComponentInfo& part, bool on_gpu) {
  const auto aligned = [&](const Plane& plane) {
    return is_aligned(plane.data, part.step) && plane.stride % part.step == 0;
  };
  const auto alike = [&](const ComponentInfo& other) {
    return other.step == 0 || other.plane != part.plane || other.shift_x == part.shift_x;
  };
  return input.format == output.format && std::ranges::all_of(input.info().components, alike) &&
         (part.step == 3 ? !on_gpu : aligned(input.planes[part.plane]) && aligned(output.planes[part.plane]));
}

}  // namespace

void turn_picture(const ImageView& input, const ImageView& output, const Flips& turn, Stream& stream) {
  Strands all{};
  for (int component = 0; component < input.info().component_count; ++component) {
    const ComponentInfo& part = input.info().components[component];
    Strand strand = make_strand(input, output, component, turn);
    if (!strand.resamples && moves_whole(input, output, part, stream.on_gpu())) {
      if (part.offset > 0) continue;
      strand.element_bytes = part.step;
    }
    all.strands[all.count++] = strand;
  }
  if (!stream.on_gpu()) {
    std::for_each_n(all.strands, all.count, turn_on_cpu);
    return;
  }
  launch(stream, kernel_of<TurnStage>(),
         {dim3(divide_up(output.width, kTileSide), divide_up(output.height, kTileSide), all.count),
          dim3(kThreadsAcross, kTileSide)},
         all);
}

}  // namespace cudaimage
