// Removes the stuffing from a scan, a warp for each stretch, and sets up what the later stages read.
//
// Every byte but 0xFF gives one byte of data: itself, or 0xFF if it follows one. The host lists the stretches
// of a scan with restart markers. Any other scan it does not read at all: a kernel finds its end.
#include "kernels/jpeg/decode/cuda/set_up.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/syntax/markers.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = kGroupThreads;
static_assert(kSearchedStretchBytes == kWarpSize * sizeof(uint4) &&
                  kMaxStretchBytes + sizeof(uint4) <= kSearchedStretchBytes,
              "a warp loads a stretch at once");

// A summary of a stretch or a group is the bytes of data in it, and this if the scan ends there.
constexpr uint32_t kEndsScan = 1U << 31;

__device__ unsigned lane() { return threadIdx.x % kWarpSize; }
__device__ unsigned warp() { return threadIdx.x / kWarpSize; }

// Joins the lanes' summaries in order: nothing after the end of the scan counts.
__device__ uint32_t join_summaries(uint32_t summary) {
  const unsigned ending_lanes = __ballot_sync(kWholeWarp, summary >= kEndsScan);
  const int last_lane = ending_lanes == 0 ? kWarpSize - 1 : __ffs(ending_lanes) - 1;
  return __shfl_sync(kWholeWarp, warp_inclusive_sum(summary), last_lane);
}

__device__ uint32_t summarize_vector(const uint8_t* bytes, uint32_t offset, uint32_t byte_count) {
  if (offset >= byte_count) return kEndsScan;
  const uint4 vector = *reinterpret_cast<const uint4*>(bytes + offset);
  const uint32_t words[] = {vector.x, vector.y, vector.z, vector.w};
  bool after_prefix = offset > 0 && bytes[offset - 1] == marker::kPrefix;
  bool ended = false;
  uint32_t data_bytes = 0;
#pragma unroll
  for (unsigned index = 0; index < sizeof vector; ++index) {
    const uint8_t byte = words[index / 4] >> 8 * (index % 4);
    const bool is_prefix = byte == marker::kPrefix;
    ended |= (offset + index >= byte_count) | (after_prefix & !is_prefix & (byte != marker::kStuffing));
    data_bytes += !ended & !is_prefix;
    after_prefix = is_prefix;
  }
  return data_bytes | (ended ? kEndsScan : 0);
}

// The size stands apart, so that only this stage changes with it.
struct SearchJob {
  ScanJob scan;
  uint64_t byte_count;
};

struct SearchScan : Stage<kThreads, 1> {
  __device__ static void run(const SearchJob& search) {
    const ScanJob& job = search.scan;
    if (blockIdx.x < kSetUpBlocks) return set_up(job);
    __shared__ uint32_t summaries[kGroupStretches];
    const uint32_t group = blockIdx.x - kSetUpBlocks;
    const uint32_t offset = (group * kThreads + threadIdx.x) * sizeof(uint4);
    const uint32_t of_stretch = join_summaries(summarize_vector(job.bytes, offset, search.byte_count));
    if (lane() == 0) job.stretch_summaries[group * kGroupStretches + warp()] = summaries[warp()] = of_stretch;
    __syncthreads();
    if (warp() > 0) return;
    const uint32_t of_group = join_summaries(lane() < kGroupStretches ? summaries[lane()] : 0);
    if (lane() == 0) job.group_summaries[group] = of_group;
  }
};

__device__ void describe_interval(const ScanJob& job, const UnstuffTask& task) {
  const uint32_t bits = 8 * (task.data_offset + task.data_bytes);
  const uint32_t end = task.first_piece + job.pieces_for(bits);
  const uint32_t begin = task.first_piece + (task.starts_interval ? 0 : job.pieces_for(8 * task.data_offset));
  for (uint32_t piece = begin + lane(); piece < end; piece += kWarpSize)
    job.piece_intervals[piece] = task.interval;
  if (!task.ends_interval || lane() > 0) return;
  job.intervals[task.interval] = {task.first_piece, bits, task.lost, 0};
  if ((task.interval + 1) * job.mcus_in_interval >= job.mcu_count) *job.piece_count = end;
}

// `staged` is the warp's own. The stretch starts in its second vector, after the byte before it.
__device__ void unstuff_stretch(const ScanJob& job, const UnstuffTask& task, uint4* staged) {
  const unsigned skew = task.source % sizeof(uint4);
  const uint8_t* source = job.bytes + task.source;
  uint8_t* bytes = reinterpret_cast<uint8_t*>(staged + 1) + skew;
  if (task.size > 0 && lane() * sizeof(uint4) < skew + task.size) {
    staged[1 + lane()] = reinterpret_cast<const uint4*>(source - skew)[lane()];
  }
  if (lane() == 0) bytes[-1] = task.starts_interval ? 0 : source[-1];
  __syncwarp();
  auto* data = reinterpret_cast<uint8_t*>(job.piece_data(task.first_piece));
  const uint32_t end = task.data_offset + task.data_bytes;
  const unsigned lanes_below = (1U << lane()) - 1;
  bytes += lane();
  for (uint32_t offset = task.data_offset; offset < end; bytes += kWarpSize) {
    const uint8_t byte = bytes[0];
    const unsigned data_lanes = __ballot_sync(kWholeWarp, byte != marker::kPrefix);
    const uint32_t own = offset + __popc(data_lanes & lanes_below);
    const uint8_t value = bytes[-1] == marker::kPrefix ? marker::kPrefix : byte;
    if (byte != marker::kPrefix && own < end) data[byte_in_words(own)] = value;
    offset += __popc(data_lanes);
  }
  if (task.ends_interval && end + lane() < round_up<uint32_t>(end, sizeof(uint32_t)))
    data[byte_in_words(end + lane())] = 0;
}

__device__ void run_task(const ScanJob& job, const UnstuffTask& task) {
  __shared__ uint4 staged[kGroupStretches][1 + kWarpSize];
  unstuff_stretch(job, task, staged[warp()]);
  describe_interval(job, task);
}

struct UnstuffListed : Stage<kThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    if (blockIdx.x < kSetUpBlocks) return set_up(job);
    constexpr unsigned kTaskVectors = kGroupStretches * sizeof(UnstuffTask) / sizeof(uint4);
    __shared__ uint4 tasks[kTaskVectors];
    if (threadIdx.x < kTaskVectors) {
      tasks[threadIdx.x] =
          reinterpret_cast<const uint4*>(job.tasks)[(blockIdx.x - kSetUpBlocks) * kTaskVectors + threadIdx.x];
    }
    __syncthreads();
    const UnstuffTask task = reinterpret_cast<const UnstuffTask*>(tasks)[warp()];
    if (task.in_use) run_task(job, task);
  }
};

// Each block adds up all the groups before it. That is quicker than a prefix sum up to hundreds of
// megapixels.
struct UnstuffSearched : Stage<kThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    __shared__ uint32_t warp_totals[kGroupStretches];
    const uint32_t* summaries = job.stretch_summaries + blockIdx.x * kGroupStretches;
    const uint32_t own = summaries[warp()];
    const uint32_t in_group = join_summaries(lane() < warp() ? summaries[lane()] : 0);
    uint32_t sum = 0, flags = 0;
#pragma unroll 4
    for (uint32_t group = threadIdx.x; group < blockIdx.x; group += kThreads) {
      sum += job.group_summaries[group];
      flags |= job.group_summaries[group];
    }
    if (__syncthreads_or(flags >= kEndsScan)) return;
    const uint32_t data_offset = block_sum(sum, warp_totals).total + in_group;
    if (in_group >= kEndsScan) return;
    const uint32_t source = (blockIdx.x * kGroupStretches + warp()) * kSearchedStretchBytes;
    run_task(job, {.source = source,
                   .data_offset = data_offset,
                   .interval = 0,
                   .first_piece = 0,
                   .size = kSearchedStretchBytes,
                   .data_bytes = static_cast<uint16_t>(own),
                   .in_use = true,
                   .starts_interval = source == 0,
                   .ends_interval = own >= kEndsScan,
                   .lost = false});
  }
};

}  // namespace

void launch_unstuffing(Stream& stream, const ScanJob& job, uint32_t byte_count) {
  if (job.tasks)
    return launch(stream, kernel_of<UnstuffListed>(), {kSetUpBlocks + job.group_capacity, kThreads}, job);
  launch(stream, kernel_of<SearchScan>(), {kSetUpBlocks + job.group_capacity, kThreads}, {job, byte_count});
  launch(stream, kernel_of<UnstuffSearched>(), {job.group_capacity, kThreads}, job);
}

}  // namespace cudaimage::jpeg
