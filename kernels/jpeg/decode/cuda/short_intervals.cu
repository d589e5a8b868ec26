// For a sequential scan whose restart markers lie close together. The host does not read it: kernels find the
// markers, and a thread for each interval unstuffs it and finds its blocks. Anything out of the ordinary asks
// for Attempt::Thorough.
#include "kernels/jpeg/decode/cuda/set_up.cuh"
#include "kernels/jpeg/decode/cuda/shared_memory.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/jpeg/syntax/markers.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kWalkThreads = 64;
constexpr uint32_t kLongestInterval = 8192;

// Calls visit(offset, code) for each marker whose code lies in a thread's 16 bytes. The end of the file
// counts as EOI.
template <class Visit>
__device__ void for_each_marker(const uint8_t* bytes, uint32_t byte_count, uint32_t offset, Visit visit) {
  if (offset > byte_count) return;
  const auto words = std::bit_cast<std::array<uint32_t, 4>>(*reinterpret_cast<const uint4*>(bytes + offset));
  bool after_prefix = offset > 0 && bytes[offset - 1] == marker::kPrefix;
#pragma unroll
  for (unsigned index = 0; index < sizeof words; ++index) {
    const auto byte = static_cast<uint8_t>(words[index / 4] >> 8 * (index % 4));
    if (offset + index == byte_count) visit(byte_count, marker::kEoi);
    if (offset + index < byte_count && after_prefix && byte != marker::kPrefix && byte != marker::kStuffing)
      visit(offset + index, byte);
    after_prefix = byte == marker::kPrefix;
  }
}

__device__ uint32_t count_markers(const ScanJob& job, uint32_t byte_count, uint32_t offset) {
  uint32_t count = 0;
  for_each_marker(job.bytes, byte_count, offset, [&](uint32_t, uint8_t) { ++count; });
  return count;
}

struct CountGroups : Stage<kGroupThreads> {
  __device__ static void run(const ScanJob& job, uint32_t byte_count) {
    if (blockIdx.x < kSetUpBlocks) return set_up(job);
    __shared__ uint32_t warp_totals[kGroupStretches];
    const uint32_t group = blockIdx.x - kSetUpBlocks;
    const uint32_t total =
        block_sum(count_markers(job, byte_count, (group * kGroupThreads + threadIdx.x) * sizeof(uint4)),
                  warp_totals)
            .total;
    if (threadIdx.x == 0) job.group_summaries[group] = total;
  }
};

// Lists where the code of the marker that ends each interval lies.
struct ListMarkers : Stage<kGroupThreads> {
  __device__ static void run(const ScanJob& job, uint32_t byte_count) {
    __shared__ uint32_t warp_totals[2][kGroupStretches];
    uint32_t earlier = 0;
    for (uint32_t group = threadIdx.x; group < blockIdx.x; group += kGroupThreads)
      earlier += job.group_summaries[group];
    const uint32_t offset = (blockIdx.x * kGroupThreads + threadIdx.x) * sizeof(uint4);
    uint32_t number = block_sum(earlier, warp_totals[0]).total +
                      block_sum(count_markers(job, byte_count, offset), warp_totals[1]).before;
    const uint32_t last = job.interval_count() - 1;
    for_each_marker(job.bytes, byte_count, offset, [&](uint32_t at, uint8_t code) {
      if (number < last && code != marker::kRst0 + number % marker::kRestartCycle)
        job.requests->add(Finding::NeedsSearch);
      if (number == last && marker::is_restart(code) && at + 2 < byte_count &&
          (job.bytes[at + 1] != marker::kPrefix || job.bytes[at + 2] == marker::kStuffing))
        job.requests->add(Finding::NeedsSearch);  // there is data after the last interval
      if (number <= last) job.interval_ends[number] = at;
      ++number;
      if (at == byte_count) *job.piece_count = number;  // here, the intervals that have an end
    });
  }
};

// An interval's data lies where its bytes do in the file, moved on by a piece for each interval.
__device__ Interval unstuff_interval(const ScanJob& job, uint32_t index, uint32_t begin, uint32_t end) {
  const uint32_t first_piece = begin / (job.piece_bits() / 8) + index;
  uint32_t* words = job.piece_data(first_piece);
  uint32_t size = 0, word = 0;
  bool after_prefix = false;
  for (uint32_t at = begin & ~3U; at < end; at += 4) {
    const uint32_t four = __ldg(reinterpret_cast<const uint32_t*>(job.bytes + at));
#pragma unroll
    for (uint32_t part = 0; part < 4; ++part) {
      const uint32_t byte = four >> 8 * part & 0xff;
      const bool inside = at + part >= begin && at + part < end;
      if (inside && byte != marker::kPrefix) {
        word = word << 8 | (after_prefix ? marker::kPrefix : byte);
        if (++size % 4 == 0) words[size / 4 - 1] = word;
      }
      after_prefix = inside && byte == marker::kPrefix;
    }
  }
  if (size % 4 != 0) words[size / 4] = word << 8 * (4 - size % 4);
  return {first_piece, 8 * size, false, 0};
}

struct WalkIntervals : Stage<kWalkThreads> {
  __device__ static void run(const ScanJob& job) {
    SharedMemory shared;
    const CodeTables tables = load_code_tables(job, shared);
    const uint32_t index = blockIdx.x * kWalkThreads + threadIdx.x;
    const bool exists = index < job.interval_count(), is_listed = exists && index < *job.piece_count;
    const uint32_t begin = is_listed && index > 0 ? job.interval_ends[index - 1] + 1 : 0,
                   end = is_listed ? job.interval_ends[index] : 0;
    const bool is_usable = is_listed && end - begin <= kLongestInterval;
    if (exists && !is_usable) job.requests->add(Finding::NeedsSearch);
    Interval interval = is_usable ? unstuff_interval(job, index, begin, end) : Interval{};
    __syncthreads();
    if (!exists) return;

    const IntervalData data = job.data_of(interval);
    uint32_t* starts = job.starts_of(index);
    const uint32_t blocks = is_usable ? job.mcus_of(index) * job.blocks_in_mcu : 0;
    BlockReader reader(data, 0);
    for (uint32_t hypothesis = 0; is_usable && reader.position() <= data.bits;) {
      starts[interval.starts_found] = static_cast<uint32_t>(reader.position());
      if (interval.starts_found++ == blocks) break;
      const uint32_t pair = job.pair_sequence >> 2 * hypothesis & 3;
      hypothesis = hypothesis + 1 == job.hypotheses ? 0 : hypothesis + 1;
      reader.read_dc(tables, pair);
      reader.read_ac(tables, pair, [](int, int) {});
    }
    if (interval.starts_found > blocks) job.judge_end(interval, starts[blocks]);
    if (interval.starts_found <= blocks) job.findings->add(Finding::CutShort);
    job.intervals[index] = interval;
  }
};

}  // namespace

void launch_short_intervals(Stream& stream, const ScanJob& job, uint32_t byte_count) {
  launch(stream, kernel_of<CountGroups>(), {kSetUpBlocks + job.group_capacity, kGroupThreads}, job,
         byte_count);
  launch(stream, kernel_of<ListMarkers>(), {job.group_capacity, kGroupThreads}, job, byte_count);
  launch(stream, kernel_of<WalkIntervals>(),
         {divide_up(job.interval_count(), kWalkThreads), kWalkThreads, job.lookup_bytes()}, job);
}

}  // namespace cudaimage::jpeg
