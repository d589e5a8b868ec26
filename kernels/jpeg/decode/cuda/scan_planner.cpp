#include "kernels/jpeg/decode/cuda/scan_planner.hpp"

#include <algorithm>

namespace cudaimage::jpeg {
namespace {

// Grids are sized for a little more than the frame needs, and keep that size while later frames fit it well.
// Their spare blocks cost less than updating the graph for every frame would.
uint32_t steady_capacity(uint32_t capacity, uint32_t needed) {
  const uint32_t roomy = needed + needed / 8;
  return needed <= capacity && capacity <= 3 * roomy ? capacity : roomy;
}

}  // namespace

const ScanJob& ScanPlanner::plan(const UploadedFile& file, const ScanLayout& scan, const Planes& planes) {
  const FileLayout& layout = file.layout;
  aim_ = file.aim;
  job_.bytes = file.data;
  job_.findings = job_.requests = file.findings;
  job_.pinned_variables = &variables();
  codes_.update(scan.scan, variables().codes);
  describe_components(file, scan.scan, planes);
  describe_pairs();
  if (layout.frame.lossless) job_.strip_count = divide_up(layout.frame.height, 32) + 1;
  const bool has_short_intervals = layout.has_short_intervals(scan);
  if (has_short_intervals) {
    plan_short_intervals(file.size);
  } else if (layout.unsearched) {
    plan_search(file.size);
  } else {
    plan_tasks(layout, layout.intervals_of(scan), file.file_offset);
  }
  place_scratch(scan.scan, has_short_intervals);
  return job_;
}

void ScanPlanner::describe_components(const UploadedFile& file, const Scan& scan, const Planes& planes) {
  constexpr int kWarpMcus = 32, kStripWarps = 8;
  job_.mcus_across = scan.mcus_across;
  job_.mcu_count = scan.mcu_count;
  job_.mcus_in_interval = scan.mcus_in_interval;
  job_.blocks_in_mcu = scan.blocks_in_mcu;
  job_.strip_mcus = kWarpMcus * std::max(1, kStripWarps / scan.blocks_in_mcu);
  job_.strip_count = divide_up(job_.mcu_count, job_.strip_mcus);
  job_.component_count = scan.component_count;
  job_.block_end = scan.coding == Coding::LosslessDifferences ? 1 : scan.band.last - scan.band.first + 1;
  job_.multi_symbol_below = scan.coding == Coding::Blocks ? kMultiSymbolBelow : 0;
  uint32_t first_block = 0;
  for (int index = 0; index < scan.component_count; ++index) {
    const ScanComponent& component = scan.components[index];
    job_.components[index] = {uint32_t(component.blocks_across), uint32_t(component.blocks()), first_block,
                              uint32_t(codes_.pair_of(index))};
    first_block += component.blocks();
    const Frame& frame = file.layout.frame;
    variables().planes[index] = planes[component.index];
    variables().corners[index] = {
        file.left / frame.max_sampling_x * frame.components[component.index].sampling_x,
        file.top / frame.max_sampling_y * frame.components[component.index].sampling_y};
    std::ranges::copy(in_zigzag_order(component.quant), variables().quant[index]);
  }
}

void ScanPlanner::describe_pairs() {
  job_.pair_count = codes_.pair_count();
  job_.hypotheses = job_.piece_nodes = codes_.cycle().length;
  job_.pair_sequence = codes_.cycle().pairs;
  job_.by_trails = false;
}

// The time of a walk goes by its symbols, and flat pictures have many to a word. A guess needs a few blocks
// to fall into step, which in most photographs is half a piece.
void ScanPlanner::choose_piece_size(uint32_t data_bytes) {
  uint64_t bits_in_block = uint64_t{8} * data_bytes / (uint64_t{job_.mcu_count} * job_.blocks_in_mcu);
  if (job_.block_end == 1)
    bits_in_block *= 8;  // symbols, which need as many bits as blocks to fall into step
  job_.piece_shift = bits_in_block < 4 ? 7 : bits_in_block < 16 ? 8 : 9;
  job_.warm_up_bits = bits_in_block >= 16 && bits_in_block < 128 ? job_.piece_bits() / 2 : job_.piece_bits();
  constexpr uint32_t kBytesThatFillAGpu = 1 << 20, kDenseBlockBits = 512;
  if (job_.multi_symbol_below == 0 || job_.piece_shift < 9) return;
  if (bits_in_block >= kDenseBlockBits) {
    job_.piece_shift = kTrailPieceShift;
    job_.piece_nodes = kTrailNodes;
    job_.by_trails = true;
  } else if (aim_ == Aim::Throughput || data_bytes > kBytesThatFillAGpu) {
    // Longer pieces need fewer guesses, and each of their walks takes longer.
    job_.piece_shift = 10;
    job_.warm_up_bits += job_.warm_up_bits / 2;
  }
}

void ScanPlanner::size_grids(uint32_t stretch_count, uint32_t piece_count) {
  job_.group_capacity = steady_capacity(job_.group_capacity, divide_up(stretch_count, kGroupStretches));
  job_.tile_capacity = steady_capacity(job_.tile_capacity, divide_up(piece_count, kTilePieces));
}

void ScanPlanner::plan_short_intervals(uint32_t byte_count) {
  job_.piece_shift = 7;
  size_grids(byte_count / kSearchedStretchBytes + 1, job_.pieces_for(8 * byte_count) + job_.interval_count());
  job_.tasks = nullptr;
}

// The scan is as long as the rest of the file, at most. The end of the file lies in a stretch too.
void ScanPlanner::plan_search(uint32_t byte_count) {
  choose_piece_size(byte_count);
  size_grids(byte_count / kSearchedStretchBytes + 1, job_.pieces_for(8 * byte_count));
  job_.tasks = nullptr;
}

void ScanPlanner::plan_tasks(const FileLayout& layout, std::span<const IntervalLayout> intervals,
                             uint32_t file_offset) {
  uint32_t task_count = 0, data_bytes = 0;
  for (const IntervalLayout& interval : intervals) {
    task_count += std::max(interval.stretch_count, 1U);
    data_bytes += interval.data_bytes;
  }
  choose_piece_size(data_bytes);
  uint32_t piece_count = 0;
  for (const IntervalLayout& interval : intervals) piece_count += job_.pieces_for(8 * interval.data_bytes);
  size_grids(task_count, piece_count);
  const size_t capacity = size_t{job_.group_capacity} * kGroupStretches;
  tasks_.reserve(capacity * sizeof(UnstuffTask));
  UnstuffTask* task = tasks_.as<UnstuffTask>();
  job_.tasks = task;

  const Stretch empty{file_offset, 0, 0};
  uint32_t first_piece = 0;
  for (uint32_t index = 0; index < intervals.size(); ++index) {
    const IntervalLayout& interval = intervals[index];
    const std::span<const Stretch> stretches =
        interval.stretch_count > 0 ? layout.stretches_of(interval) : std::span(&empty, 1);
    uint32_t data_offset = 0;
    for (const Stretch& stretch : stretches) {
      *task++ = {.source = stretch.offset - file_offset,
                 .data_offset = data_offset,
                 .interval = index,
                 .first_piece = first_piece,
                 .size = stretch.size,
                 .data_bytes = stretch.data_bytes,
                 .in_use = true,
                 .starts_interval = &stretch == &stretches.front(),
                 .ends_interval = &stretch == &stretches.back(),
                 .lost = interval.lost};
      data_offset += stretch.data_bytes;
    }
    first_piece += job_.pieces_for(8 * interval.data_bytes);
  }
  std::fill_n(task, capacity - task_count, UnstuffTask{});
}

void ScanPlanner::place_scratch(const Scan& scan, bool has_short_intervals) {
  const size_t interval_count = scan.interval_count();
  const size_t pieces = size_t{job_.tile_capacity} * kTilePieces + 1;  // walks look into the next piece
  const bool guesses = !scan.band.refines && !has_short_intervals;
  const size_t nodes = guesses ? pieces * job_.piece_nodes : 0;
  scratch_.reserve_arrays([&](auto visit) {
    visit(job_.variables, 1);
    visit(job_.piece_count, 1);
    visit(job_.intervals, interval_count);
    visit(job_.interval_ends, has_short_intervals ? interval_count : 0);
    visit(job_.block_starts,
          scan.band.refines ? 0 : size_t{job_.mcu_count} * job_.blocks_in_mcu + interval_count);
    visit(job_.strip_states, job_.strip_state_count());
    visit(job_.stretch_summaries, size_t{job_.group_capacity} * kGroupStretches);
    visit(job_.group_summaries, job_.group_capacity);
    visit(job_.words, pieces * job_.piece_words() + BlockReader::kMostWordsInBlock);
    visit(job_.piece_intervals, pieces);
    visit(job_.candidates, nodes);
    visit(job_.links, nodes);
    visit(job_.footprints, guesses && !job_.by_trails ? size_t{job_.tile_capacity} * kTileFootprints : 0);
    visit(job_.footprint_counts, job_.tile_capacity);
    visit(job_.exits, nodes);
    visit(job_.entries, job_.tile_capacity);
  });
}

}  // namespace cudaimage::jpeg
