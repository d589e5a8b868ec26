#include "kernels/jpeg/decode/scan_planner.hpp"

#include <algorithm>

namespace cudaimage::jpeg {
namespace {

// Grids are sized for a little more than the frame needs, and keep that size while later frames fit it well.
// Their spare blocks cost less than updating the graph for every frame would.
uint32_t steady_capacity(uint32_t capacity, uint32_t needed, uint32_t multiple) {
  const uint32_t roomy = round_up(needed + needed / 8, multiple);
  return needed <= capacity && capacity <= roomy + roomy / 2 ? capacity : roomy;
}

}  // namespace

const ScanJob& ScanPlanner::plan(const FileLayout& layout, const ScanLayout& scan, const uint8_t* file,
                                 const Planes& planes, Findings* findings) {
  const std::span<const IntervalLayout> intervals = layout.intervals_of(scan);
  job_.file = file;
  job_.findings = findings;
  job_.pinned_variables = &variables();
  codes_.update(scan.scan, variables().codes);
  describe_components(scan.scan, planes);
  describe_pairs(scan.scan);
  choose_piece_size(intervals);
  write_tasks(layout, intervals);
  place_scratch(intervals.size());
  return job_;
}

void ScanPlanner::describe_components(const Scan& scan, const Planes& planes) {
  constexpr int kWarpMcus = 32, kStripWarps = 8;
  job_.mcus_across = scan.mcus_across;
  job_.mcu_count = scan.mcu_count;
  job_.mcus_in_interval = scan.mcus_in_interval;
  job_.blocks_in_mcu = scan.blocks_in_mcu;
  job_.strip_mcus = kWarpMcus * std::max(1, kStripWarps / scan.blocks_in_mcu);
  job_.strip_count = divide_up(job_.mcu_count, job_.strip_mcus);
  job_.component_count = scan.component_count;
  uint32_t first_block = 0;
  for (int index = 0; index < scan.component_count; ++index) {
    const ScanComponent& component = scan.components[index];
    job_.components[index] = {uint32_t(component.blocks_across), uint32_t(component.blocks()), first_block,
                              uint32_t(codes_.pair_of(index))};
    first_block += component.blocks();
    variables().planes[index] = planes[component.index];
    for (int order = 0; order < kBlockSize; ++order)
      variables().quant[index][order] = component.quant[kZigzag[order]];
  }
}

// Blocks that share their tables cannot be told apart, and need not be: only the period counts.
void ScanPlanner::describe_pairs(const Scan& scan) {
  uint32_t sequence = 0;
  int blocks = 0;
  for (int index = 0; index < scan.component_count; ++index) {
    for (int block = 0; block < scan.components[index].blocks(); ++block)
      sequence |= codes_.pair_of(index) << 2 * blocks++;
  }
  const auto first = [&](int count) { return sequence & ((1U << 2 * count) - 1); };
  int period = 1;
  while (blocks % period != 0 || sequence >> 2 * period != first(blocks - period)) ++period;
  job_.pair_count = codes_.pair_count();
  job_.hypotheses = period;
  job_.pair_sequence = first(period);
}

// The time of a walk goes by its symbols, and flat pictures have many to a word.
void ScanPlanner::choose_piece_size(std::span<const IntervalLayout> intervals) {
  uint64_t bits = 0;
  for (const IntervalLayout& interval : intervals) bits += uint64_t{8} * interval.data_bytes;
  const uint64_t bits_in_block = bits / (uint64_t{job_.mcu_count} * job_.blocks_in_mcu);
  job_.piece_words = bits_in_block < 4 ? 4 : bits_in_block < 16 ? 8 : 16;
  job_.warm_up_words = job_.piece_words;
}

void ScanPlanner::write_tasks(const FileLayout& layout, std::span<const IntervalLayout> intervals) {
  uint32_t task_count = 0;
  for (const IntervalLayout& interval : intervals) task_count += std::max(interval.stretch_count, 1U);
  job_.task_capacity = steady_capacity(job_.task_capacity, task_count, UnstuffTask::kGroup);
  tasks_.reserve(job_.task_capacity * sizeof(UnstuffTask));
  UnstuffTask* task = tasks_.as<UnstuffTask>();
  job_.tasks = task;

  uint32_t piece_count = 0;
  for (uint32_t index = 0; index < intervals.size(); ++index) {
    const IntervalLayout& interval = intervals[index];
    uint32_t data_offset = 0;
    const auto add = [&](const Stretch& stretch) {
      *task++ = {stretch.offset, stretch.size,  stretch.data_bytes, data_offset,
                 index,          interval.lost, piece_count,        interval.data_bytes};
      data_offset += stretch.data_bytes;
    };
    std::ranges::for_each(layout.stretches_of(interval), add);
    if (interval.stretch_count == 0) add({});
    piece_count += job_.pieces_for(8 * interval.data_bytes);
  }
  for (; task_count < job_.task_capacity; ++task_count) task++->source = UnstuffTask::kUnused;
  variables().piece_count = piece_count;
  job_.tile_capacity =
      steady_capacity(job_.tile_capacity, divide_up(variables().piece_count, kTilePieces), 1);
}

void ScanPlanner::place_scratch(size_t interval_count) {
  const size_t pieces = size_t{job_.tile_capacity} * kTilePieces + 1;  // walks look into the next piece
  const size_t nodes = pieces * job_.hypotheses;
  const auto for_each_array = [&](auto visit) {
    visit(job_.variables, 1);
    visit(job_.intervals, interval_count);
    visit(job_.block_starts, size_t{job_.mcu_count} * job_.blocks_in_mcu);
    visit(job_.strip_states, job_.strip_state_count());
    visit(job_.words, pieces * job_.piece_words);
    visit(job_.piece_intervals, pieces);
    visit(job_.candidates, nodes);
    visit(job_.links, nodes);
    visit(job_.exits, nodes);
    visit(job_.entries, job_.tile_capacity);
  };
  constexpr size_t kAlignment = 128;
  size_t size = 0;
  for_each_array([&]<class T>(T*&, size_t count) { size += round_up(count * sizeof(T), kAlignment); });
  scratch_.reserve(size);
  uint8_t* next = scratch_.data();
  for_each_array([&]<class T>(T*& array, size_t count) {
    array = reinterpret_cast<T*>(next);
    next += round_up(count * sizeof(T), kAlignment);
  });
}

}  // namespace cudaimage::jpeg
