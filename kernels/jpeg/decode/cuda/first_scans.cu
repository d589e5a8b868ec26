// The scans of a progressive file whose symbols can be found as a sequential scan's are, and DC refinement.
//
// To those stages, a DC symbol is a block. So is a block of an AC scan together with the run of empty ones
// that its end-of-band code covers: a unit.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 128, kMostSumThreads = 1024;

__device__ uint32_t thread_number() { return blockIdx.x * kThreads + threadIdx.x; }

LaunchShape thread_for_each(uint32_t count) { return {divide_up(count, kThreads), kThreads}; }

LaunchShape block_for_each_interval(const ScanJob& job) {
  return {job.interval_count(),
          std::min(round_up<unsigned>(job.mcus_in_interval, kWarpSize), kMostSumThreads)};
}

// A thread block takes an interval of one component, and a thread takes an MCU at a time.
struct SumDc : Stage<kMostSumThreads> {
  __device__ static void run(const ScanJob& job, const DcScan& scan, Findings* findings) {
    __shared__ uint32_t warp_totals[kMostSumThreads / kWarpSize];
    const uint32_t index = blockIdx.x;
    const Interval interval = job.intervals[index];
    if (interval.starts_found == 0 || !job.is_read(index)) return;
    const uint32_t whole = (interval.starts_found - 1) / job.blocks_in_mcu,
                   mcus = min(job.mcus_of(index), whole + 1);
    if (threadIdx.x == 0 && !interval.lost && whole < job.mcus_of(index)) findings->add(Finding::CutShort);
    if (threadIdx.x == 0 && whole == job.mcus_of(index))
      judge_spare_bytes(job.data_of(interval), job.starts_of(index)[whole * job.blocks_in_mcu], *findings);
    const ComponentShape shape = job.components[blockIdx.y];
    const auto difference = [&](uint32_t mcu, uint32_t block) {
      const auto [symbol, window] =
          job.lone_symbol(index, mcu * job.blocks_in_mcu + shape.first_block + block, shape.pair);
      if (symbol.invalid()) findings->add(Finding::InvalidCode);
      return static_cast<uint32_t>(symbol.value(window));
    };
    for (uint32_t mcu = threadIdx.x, carried = 0; mcu - threadIdx.x < mcus; mcu += blockDim.x) {
      uint32_t own = 0;
      for (uint32_t block = 0; mcu < mcus && block < shape.blocks; ++block) own += difference(mcu, block);
      const BlockSum<uint32_t> sum = block_sum(own, warp_totals);
      uint32_t value = carried + sum.before;
      for (uint32_t block = 0; mcu < mcus && block < shape.blocks; ++block) {
        value += difference(mcu, block);
        const auto [x, y] = job.place_of(shape, index * job.mcus_in_interval + mcu, block);
        scan.planes[blockIdx.y].at(x, y) = static_cast<int16_t>(value << scan.band.low_bit);
      }
      carried += sum.total;
      __syncthreads();
    }
  }
};

struct RefineDc : Stage<kThreads> {
  __device__ static void run(const ScanJob& job, const DcScan& scan, Findings* findings) {
    const uint32_t mcu = thread_number();
    if (mcu >= job.mcu_count) return;
    const uint32_t index = mcu / job.mcus_in_interval, in_interval = mcu % job.mcus_in_interval;
    Interval& interval = job.intervals[index];
    if (in_interval == 0) {
      const uint32_t blocks = job.mcus_of(index) * job.blocks_in_mcu;
      interval.starts_found = min(interval.bits, blocks) + 1;
      if (!interval.lost && interval.bits < blocks) findings->add(Finding::CutShort);
      judge_spare_bytes(job.data_of(interval), blocks, *findings);
    }
    uint32_t window = job.data_of(interval).window(in_interval * job.blocks_in_mcu);
    for (uint32_t component = 0; component < job.component_count; ++component) {
      for (uint32_t block = 0; block < job.components[component].blocks; ++block, window <<= 1) {
        const auto [x, y] = job.place_of(job.components[component], mcu, block);
        int16_t& coefficient = scan.planes[component].at(x, y);
        coefficient = static_cast<int16_t>(coefficient | (window >> 31) << scan.band.low_bit);
      }
    }
  }
};

// `unit_blocks` has an entry for each block of the scan, since an interval has no more units than blocks.
struct MeasureUnits : Stage<kThreads> {
  __device__ static void run(const ScanJob& job, const AcScan& scan, uint32_t* unit_blocks) {
    const uint32_t number = thread_number();
    if (number >= scan.blocks) return;
    const uint32_t index = number / scan.interval_blocks, unit = number % scan.interval_blocks;
    unit_blocks[number] = 0;
    if (unit >= job.intervals[index].starts_found) return;
    BandReader reader = scan.reader(index, {job.starts_of(index)[unit], 0});
    reader.read_first([](int, int16_t) {});
    unit_blocks[number] = 1 + reader.state.run;
  }
};

// Turns each unit's length into its first block, and the interval's count of units into one of blocks.
struct PlaceUnits : Stage<kMostSumThreads> {
  __device__ static void run(const AcScan& scan, uint32_t* unit_blocks, Findings* findings) {
    __shared__ uint32_t warp_totals[kMostSumThreads / kWarpSize];
    Interval& interval = scan.intervals[blockIdx.x];
    const uint32_t blocks = scan.blocks_of(blockIdx.x), units = interval.starts_found;
    uint32_t* own = unit_blocks + size_t{blockIdx.x} * scan.interval_blocks;
    for (uint32_t unit = threadIdx.x, carried = 0; unit - threadIdx.x < blocks; unit += blockDim.x) {
      const bool exists = unit < min(units, blocks);
      if (unit - threadIdx.x >= units) {
        if (unit < blocks) own[unit] = kNoStart;
        continue;
      }
      const BlockSum<uint32_t> sum = block_sum(exists ? own[unit] : 0, warp_totals);
      const uint32_t first = min(carried + sum.before, blocks);
      if (unit < blocks) own[unit] = exists && first < blocks ? first : kNoStart;
      carried = min(carried + sum.total, blocks);
      __syncthreads();
      if (!exists || unit + 1 != units) continue;
      interval.starts_found = first + 1;  // the data runs out in the last unit
      if (!interval.lost && first < blocks) findings->add(Finding::CutShort);
    }
  }
};

// The masks do not keep the order of the scans. Where a corrupt file makes that matter, the CPU takes over.
struct MarkUnits : Stage<kThreads> {
  __device__ static void run(const ScanJob& job, const AcScan& scan, const uint32_t* unit_blocks,
                             bool follows_a_refinement, Findings* findings) {
    const uint32_t number = thread_number();
    if (number >= scan.blocks || unit_blocks[number] == kNoStart) return;
    const uint32_t index = number / scan.interval_blocks;
    if (!scan.is_read(index)) return;
    const uint32_t block = index * scan.interval_blocks + unit_blocks[number];
    scan.starts[block] = job.starts_of(index)[number % scan.interval_blocks];
    BandReader reader = scan.reader(index, {scan.starts[block], 0});
    Mask nonzero = 0;
    reader.read_first([&](int at, int16_t value) {
      nonzero |= Mask{1} << at;
      if (value == 0 || (follows_a_refinement && at > scan.band.last)) findings->add(Finding::NeedsCpu);
    });
    scan.masks[block] |= nonzero;
    if (reader.corrupt) findings->add(Finding::InvalidCode);
    const uint32_t blocks_after = scan.blocks_of(index) - 1 - unit_blocks[number];
    if (reader.state.run < blocks_after) return;
    reader.state.run -= blocks_after;
    reader.judge_end(*findings);
  }
};

}  // namespace

void launch_dc_scan(Stream& stream, const ScanJob& job, const DcScan& scan, Findings* findings) {
  if (scan.band.refines)
    return launch(stream, kernel_of<RefineDc>(), thread_for_each(job.mcu_count), job, scan, findings);
  LaunchShape shape = block_for_each_interval(job);
  shape.grid.y = job.component_count;
  launch(stream, kernel_of<SumDc>(), shape, job, scan, findings);
}

void launch_first_ac_scan(Stream& stream, const ScanJob& job, const AcScan& scan, uint32_t* unit_blocks,
                          bool follows_a_refinement, Findings* findings) {
  launch(stream, kernel_of<MeasureUnits>(), thread_for_each(scan.blocks), job, scan, unit_blocks);
  launch(stream, kernel_of<PlaceUnits>(), block_for_each_interval(job), scan, unit_blocks, findings);
  launch(stream, kernel_of<MarkUnits>(), thread_for_each(scan.blocks), job, scan, unit_blocks,
         follows_a_refinement, findings);
}

}  // namespace cudaimage::jpeg
