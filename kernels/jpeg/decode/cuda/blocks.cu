// Turns blocks into samples, a thread for each: Huffman values, DC sums and the IDCT. Coefficients never
// leave shared memory. A thread block takes a strip of consecutive MCUs, one component after another, so
// that a warp's blocks are of one kind and about equally long.
#include "kernels/jpeg/decode/block_output.hpp"
#include "kernels/jpeg/decode/cuda/shared_memory.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kMaxThreads = kWarpSize * kMaxBlocksInMcu;

// A strip's state for one component: a DC sum in the low half, and what it covers.
constexpr uint32_t kOwnSum = 1U << 16, kWholeSum = 2U << 16;

struct StripMemory {
  alignas(16) uint16_t quant[kMaxComponents][kBlockSize];
  uint16_t sums_before[kMaxThreads];
  uint32_t warp_totals[kMaxThreads / kWarpSize];
  uint32_t carried_dc[kMaxComponents];
  uint32_t strip;
};

// Which block a thread has.
struct BlockPlace {
  uint32_t component;
  ComponentShape shape;
  uint32_t first_thread;  // of the component
  uint32_t first_mcu;     // of the strip
  uint32_t mcu, block;    // `block` among those of the component in the MCU
  uint32_t interval, interval_mcu;

  __device__ BlockPlace(const ScanJob& job, uint32_t strip)
      : component(0), first_mcu(strip * job.strip_mcus) {
    while (component + 1 < job.component_count &&
           threadIdx.x >= job.components[component + 1].first_block * job.strip_mcus) {
      ++component;
    }
    shape = job.components[component];
    first_thread = shape.first_block * job.strip_mcus;
    mcu = first_mcu + (threadIdx.x - first_thread) / shape.blocks;
    block = (threadIdx.x - first_thread) % shape.blocks;
    interval = mcu / job.mcus_in_interval;
    interval_mcu = interval * job.mcus_in_interval;
  }

  __device__ bool continues_interval() const { return interval_mcu < first_mcu; }
};

struct BlockSource {
  bool present;  // else the block is grey
  IntervalData data;
  uint32_t start;
};

// As in libjpeg, the MCU in which the data runs out is finished with zeros, and so is the first one of a lost
// interval if the data had not run out before.
__device__ BlockSource find_source(const ScanJob& job, const BlockPlace& place) {
  const BlockSource absent{false, {job.words, 0}, 0};
  if (place.mcu >= job.mcu_count) return absent;
  const uint32_t blocks_before_mcu = (place.mcu - place.interval_mcu) * job.blocks_in_mcu;
  const uint32_t block = blocks_before_mcu + place.shape.first_block + place.block;
  const uint32_t start = job.starts_of(place.interval)[block];
  const Interval interval = job.intervals[place.interval];
  if (interval.lost && !job.is_read(place.interval)) return absent;
  if (blocks_before_mcu >= interval.starts_found) return absent;
  return {true, job.data_of(interval), block < interval.starts_found ? start : interval.bits};
}

// The sum of the component's DC differences in this strip and interval, up to this thread's.
__device__ uint16_t sum_in_strip(int difference, const BlockPlace& place, StripMemory& memory) {
  const uint32_t before = block_sum(static_cast<uint32_t>(difference), memory.warp_totals).before;
  memory.sums_before[threadIdx.x] = before;
  __syncthreads();
  const uint32_t mcus_before_interval = place.continues_interval() ? 0 : place.interval_mcu - place.first_mcu;
  return before + difference -
         memory.sums_before[place.first_thread + mcus_before_interval * place.shape.blocks];
}

__device__ volatile uint32_t& strip_state(const ScanJob& job, uint32_t strip, uint32_t component) {
  return job.strip_states[1 + component * job.strip_count + strip];
}

// A warp adds up the sums of earlier strips, back to one that covers all before it.
__device__ uint32_t look_back(const ScanJob& job, uint32_t strip, uint32_t component) {
  const unsigned lane = threadIdx.x % kWarpSize;
  uint32_t sum = 0;
  for (unsigned whole_lanes = 0; whole_lanes == 0; strip -= kWarpSize) {
    uint32_t state = kWholeSum;
    if (lane < strip) {
      while ((state = strip_state(job, strip - 1 - lane, component)) == 0) __nanosleep(20);
    }
    whole_lanes = __ballot_sync(kWholeWarp, state >= kWholeSum);
    if ((whole_lanes & ((1U << lane) - 1)) == 0) sum += state;
  }
  return __shfl_sync(kWholeWarp, warp_inclusive_sum(sum), kWarpSize - 1);
}

template <int kPrecision>
struct DecodeBlocks : Stage<kMaxThreads, 2> {
  __device__ static void run(const ScanJob& job) {
    __shared__ StripMemory memory;
    // Strips wait for earlier ones, so they are numbered in the order in which they start.
    if (threadIdx.x == 0) memory.strip = atomicAdd(job.strip_states, 1U);
    SharedMemory shared;
    const CodeTables tables = load_code_tables(job, shared);
    if (threadIdx.x < sizeof memory.quant / sizeof(uint4)) {
      reinterpret_cast<uint4*>(memory.quant)[threadIdx.x] =
          reinterpret_cast<const uint4*>(job.variables->quant)[threadIdx.x];
    }
    int16_t* all_coefficients = shared.take<int16_t>(blockDim.x * kBlockSize);
#pragma unroll
    for (unsigned part = 0; part < kBlockSize * sizeof(int16_t) / sizeof(uint4); ++part) {
      reinterpret_cast<uint4*>(all_coefficients)[part * blockDim.x + threadIdx.x] = {};
    }
    __syncthreads();

    const uint32_t strip = memory.strip;
    const BlockPlace place(job, strip);
    const BlockSource source = find_source(job, place);
    const ComponentView plane = job.variables->planes[place.component];
    BlockReader reader(source.data, source.start);
    const uint32_t pair = place.shape.pair;
    uint16_t dc = sum_in_strip(source.present ? reader.read_dc(tables, pair) : 0, place, memory);
    const bool is_last = threadIdx.x + 1 == place.first_thread + place.shape.blocks * job.strip_mcus;
    if (is_last)
      strip_state(job, strip, place.component) = dc | (place.continues_interval() ? kOwnSum : kWholeSum);

    // A warp's coefficients are interleaved, in zigzag order.
    const unsigned lane = threadIdx.x % kWarpSize;
    int16_t* coefficients = all_coefficients + (threadIdx.x - lane) * kBlockSize + lane;
    if (source.present) {
      reader.read_ac(tables, pair, [&](int index, int value) { coefficients[index * kWarpSize] = value; });
      if (reader.corrupt()) job.findings->add(Finding::InvalidCode);
    }

    const ScanVariables::Corner corner = job.variables->corners[place.component];
    if (threadIdx.x - place.first_thread < kWarpSize && place.first_mcu % job.mcus_in_interval != 0) {
      const uint32_t carried = look_back(job, strip, place.component);
      if (lane == 0) memory.carried_dc[place.component] = carried;
    }
    __syncthreads();
    if (place.continues_interval()) dc += memory.carried_dc[place.component];
    if (is_last) strip_state(job, strip, place.component) = dc | kWholeSum;
    if (source.present) coefficients[0] = static_cast<int16_t>(dc);
    const auto [column, row] = job.place_of(place.shape, place.mcu, place.block);
    const int x = column * kBlockSide - corner.x, y = row * kBlockSide - corner.y;
    if (place.mcu < job.mcu_count && x >= 0 && x < plane.width && y >= 0 && y < plane.height)
      write_block<kPrecision, kWarpSize>(coefficients, memory.quant[place.component], plane, x, y);
  }
};

}  // namespace

void launch_block_decoding(Stream& stream, const ScanJob& job, int precision) {
  const uint32_t threads = job.strip_mcus * job.blocks_in_mcu;
  launch(stream, precision == 8 ? kernel_of<DecodeBlocks<8>>() : kernel_of<DecodeBlocks<12>>(),
         {job.strip_count, threads, job.lookup_bytes() + threads * kBlockSize * sizeof(int16_t)}, job);
}

}  // namespace cudaimage::jpeg
