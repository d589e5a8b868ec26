// Finds where each block starts in every scan of a progressive file, without a guess. A thread block takes a
// file, and a warp a scan. An AC scan follows 32 blocks behind the one before it in its component, whose
// masks it needs. One file takes milliseconds and a sliver of the GPU, so the files of a batch are the
// parallelism.
#include "kernels/jpeg/decode/cuda/band_walk.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = (kSerialAcWarps + 1) * kWarpSize;
constexpr uint32_t kDecodedBits = 640;
constexpr uint32_t kGivenUp = ~0U;  // as a scan's progress

__device__ uint32_t lane() { return threadIdx.x % kWarpSize; }
__device__ uint32_t from_first_lane(uint32_t value) { return __shfl_sync(kWholeWarp, value, 0); }

struct WarpMemory {
  Decoded decoded[kDecodedBits + kLongestSymbolStep];
  BlockSteps steps[kWarpSize];
  uint32_t starts[kWarpSize];
};

// Each function returns false if the scan is damaged.
class AcWalker {
 public:
  __device__ AcWalker(const SerialJob& job, uint32_t index, WarpMemory& memory, volatile uint32_t* progress)
      : scan_(job.ac_scans[index]),
        index_(index),
        is_followed_(index + 1 < job.ac_count && job.ac_scans[index + 1].follows >= 0),
        memory_(memory),
        progress_(progress) {}

  __device__ bool walk(Findings& findings) {
    for (uint32_t interval = 0, block = 0; block < scan_.blocks; ++interval) {
      reader_ = scan_.reader(interval);
      decode_from(0);
      for (const uint32_t end = block + scan_.blocks_of(interval); block < end;) {
        const uint32_t count = min(end - block, uint32_t{kWarpSize});
        if (!walk_blocks(block, count)) return false;
        block += count;
      }
      if (lane() == 0) reader_.judge_end(findings);
    }
    return true;
  }

 private:
  __device__ void decode_from(uint32_t bit) {
    constexpr int kAtOnce = 10;
    static_assert(kDecodedBits % (kAtOnce * kWarpSize) == 0);
    first_bit_ = bit;
    __syncwarp();
#pragma unroll 1
    for (uint32_t first = lane(); first < kDecodedBits; first += kAtOnce * kWarpSize) {
      uint32_t windows[kAtOnce];
      Symbol symbols[kAtOnce];
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part)
        windows[part] = reader_.data.window(bit + first + part * kWarpSize);
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) symbols[part] = reader_.tables.look_up(0, windows[part]);
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) {
        if (symbols[part].none()) symbols[part] = reader_.tables.search(0, windows[part]);
        memory_.decoded[first + part * kWarpSize] = Decoded::of(symbols[part], windows[part]);
      }
    }
    __syncwarp();
  }

  __device__ bool wait_for_masks(uint32_t end) const {
    uint32_t ready = 0;
    while (lane() == 0 && (ready = progress_[scan_.follows]) < end) __nanosleep(400);
    ready = from_first_lane(ready);
    __threadfence_block();
    return ready != kGivenUp;
  }

  __device__ static Mask read_block(BandReader& reader, Mask nonzero) {
    Mask grown = nonzero;
    const auto place = [&](int index, int16_t value) { grown = with_coefficient(grown, index, value); };
    reader.band.refines ? reader.read_refinement(
                              nonzero, [](Mask, uint32_t) {}, place)
                        : reader.read_first(place);
    return grown;
  }

  // Of up to a warp's worth of blocks.
  __device__ bool find_starts(Mask nonzero, uint32_t count) {
    for (uint32_t block = 0; block < count;) {
      uint32_t reached = block;
      if (lane() == 0) {
        reached = walk_decoded<kDecodedBits>(memory_.decoded, first_bit_, memory_.steps, reader_.state, block,
                                             count, [&](uint32_t own, BandState state) {
                                               memory_.starts[own] = state.bit | (state.run > 0 ? kInRun : 0);
                                             });
      }
      reached = from_first_lane(reached);
      reader_.state = {from_first_lane(reader_.state.bit), from_first_lane(reader_.state.run)};
      if (reader_.state.bit == first_bit_ && reached < count) {
        // A block that is longer than the decoded bits, or else corrupt.
        read_block(reader_, __shfl_sync(kWholeWarp, nonzero, static_cast<int>(reached++)));
        if (reader_.corrupt || reader_.state.bit - first_bit_ < kDecodedBits) return false;
      }
      if (reader_.ran_out()) return false;
      block = reached;
      if (block < count) decode_from(reader_.state.bit);
    }
    return true;
  }

  __device__ bool walk_blocks(uint32_t first, uint32_t count) {
    const bool follows = scan_.follows >= 0;
    if (follows && !wait_for_masks(first + count)) return false;
    const uint32_t own = first + lane();
    const Mask nonzero = follows && lane() < count ? scan_.masks[own] : 0;
    if (scan_.band.refines || first == 0)
      memory_.steps[lane()].describe(scan_.band.refines ? nonzero : 0, scan_.band);
    __syncwarp();
    if (!find_starts(nonzero, count)) return false;
    __syncwarp();
    if (lane() < count) {
      const uint32_t start = scan_.starts[own] = memory_.starts[lane()];
      BandReader reader = reader_;
      reader.state = {start & ~kInRun, start / kInRun};
      if (is_followed_) scan_.masks[own] = read_block(reader, nonzero);
    }
    __threadfence_block();
    __syncwarp();
    if (lane() == 0) progress_[index_] = first + count;
    return true;
  }

  const AcScan scan_;
  const uint32_t index_;
  const bool is_followed_;
  WarpMemory& memory_;
  volatile uint32_t* progress_;
  BandReader reader_{};
  uint32_t first_bit_ = 0;  // of those that are decoded
};

// The bit after the last MCU, or past the data.
__device__ uint32_t sum_dc(const SerialDcScan& scan, const IntervalData& data, uint32_t first,
                           uint32_t count) {
  __shared__ uint16_t sums[kMaxComponents];
  for (uint16_t& sum : sums) sum = 0;
  BlockReader reader(data, 0);
  const auto across = static_cast<int>(scan.mcus_across);
  int column = static_cast<int>(first) % across, row = static_cast<int>(first) / across;
  for (; count > 0 && reader.position() <= data.bits; --count) {
    for (uint32_t index = 0; index < scan.blocks_in_mcu; ++index) {
      const SerialDcScan::Unit unit = scan.units[index];
      sums[unit.component] += reader.read_dc(scan.tables[unit.component], 0);
      scan.at(unit, column, row) = static_cast<int16_t>(sums[unit.component] << scan.low_bit);
    }
    if (++column == across) column = 0, ++row;
  }
  return reader.corrupt() ? kGivenUp : static_cast<uint32_t>(reader.position());
}

__device__ uint32_t refine_dc(const SerialDcScan& scan, const IntervalData& data, uint32_t first,
                              uint32_t count) {
  for (uint32_t mcu = first + lane(); mcu < first + count; mcu += kWarpSize) {
    uint32_t window = data.window((mcu - first) * scan.blocks_in_mcu);
    for (uint32_t index = 0; index < scan.blocks_in_mcu; ++index, window <<= 1) {
      int16_t& coefficient = scan.at(scan.units[index], static_cast<int>(mcu % scan.mcus_across),
                                     static_cast<int>(mcu / scan.mcus_across));
      coefficient = static_cast<int16_t>(coefficient | (window >> 31) << scan.low_bit);
    }
  }
  return count * scan.blocks_in_mcu;
}

__device__ bool walk_dc(const SerialDcScan& scan, Findings& findings) {
  const Interval* interval = scan.intervals;
  for (uint32_t first = 0; first < scan.mcu_count; first += scan.mcus_in_interval, ++interval) {
    const IntervalData data{scan.words + interval->first_piece, interval->bits};
    const uint32_t count = min(scan.mcus_in_interval, scan.mcu_count - first);
    const uint32_t end = from_first_lane(scan.refines ? refine_dc(scan, data, first, count)
                                                      : (lane() == 0 ? sum_dc(scan, data, first, count) : 0));
    if (end > data.bits) return false;
    if (lane() == 0) judge_spare_bytes(data, end, findings);
  }
  return true;
}

struct WalkScans : Stage<kThreads, 2> {
  __device__ static void run(const SerialJob& job) {
    __shared__ WarpMemory memory[kSerialAcWarps];
    __shared__ uint32_t progress[kMostSerialAcScans];
    __shared__ SerialDcScan dc_scan;
    if (threadIdx.x < kMostSerialAcScans) progress[threadIdx.x] = 0;
    __syncthreads();
    const uint32_t warp = threadIdx.x / kWarpSize;
    if (warp == kSerialAcWarps) {
      for (uint32_t index = 0; index < job.dc_count; ++index) {
        __syncwarp();
        if (lane() == 0) dc_scan = job.dc_scans[index];
        __syncwarp();
        if (!walk_dc(dc_scan, *job.findings)) return job.findings->add(Finding::NeedsSearch);
      }
      return;
    }
    for (uint32_t index = lane(); index < kLongestSymbolStep; index += kWarpSize)
      memory[warp].decoded[kDecodedBits + index] = {Decoded::kUnknown, 0, 0};
    for (uint32_t index = warp; index < job.ac_count; index += kSerialAcWarps) {
      if (AcWalker(job, index, memory[warp], progress).walk(*job.findings)) continue;
      job.findings->add(Finding::NeedsSearch);
      if (lane() == 0) atomicExch(&progress[index], kGivenUp);
    }
  }
};

}  // namespace

void launch_serial_scans(Stream& stream, const SerialJob& job) {
  launch(stream, kernel_of<WalkScans>(), {.grid = 1, .block = kThreads, .is_long = true}, job);
}

}  // namespace cudaimage::jpeg
