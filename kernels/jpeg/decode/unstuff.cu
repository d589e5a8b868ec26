// Removes the stuffing from a scan, a warp for each stretch, and sets up what the later stages read.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/stages.hpp"
#include "kernels/jpeg/markers.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kWarps = 8;
constexpr unsigned kThreads = kWarps * kWarpSize;
static_assert(kMaxStretchBytes + sizeof(uint4) <= kWarpSize * sizeof(uint4),
              "a warp loads a stretch at once");

// The work of the blocks at the start of the grid, so that it adds no trip over the bus to the others'.
constexpr unsigned kVariableVectors = sizeof(ScanVariables) / sizeof(uint4);
constexpr unsigned kSetUpBlocks = divide_up(kVariableVectors, kThreads);

__device__ void set_up(const ScanJob& job) {
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread < kVariableVectors) {
    reinterpret_cast<uint4*>(job.variables)[thread] =
        reinterpret_cast<const uint4*>(job.pinned_variables)[thread];
  }
  for (unsigned index = thread; index < job.strip_state_count(); index += kSetUpBlocks * kThreads) {
    job.strip_states[index] = 0;
  }
}

__device__ void describe_interval(const ScanJob& job, const UnstuffTask& task, unsigned lane) {
  if (task.data_offset == 0 && lane == 0) {
    job.intervals[task.interval] = {task.first_piece, 8 * task.interval_bytes, task.lost, 0};
  }
  const uint32_t end = job.pieces_for(8 * (task.data_offset + task.data_bytes));
  const uint32_t begin = task.data_offset == 0 ? 0 : job.pieces_for(8 * task.data_offset);
  for (uint32_t piece = begin + lane; piece < end; piece += kWarpSize) {
    job.piece_intervals[task.first_piece + piece] = task.interval;
  }
}

__device__ void unstuff_stretch(const ScanJob& job, const UnstuffTask& task, unsigned lane, uint4* staged) {
  const uint8_t* source = job.file + task.source;
  const unsigned skew = reinterpret_cast<uintptr_t>(source) % sizeof(uint4);
  if (task.size > 0 && lane * sizeof(uint4) < skew + task.size) {
    staged[lane] = reinterpret_cast<const uint4*>(source - skew)[lane];
  }
  __syncwarp();
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(staged) + skew;
  auto* data = reinterpret_cast<uint8_t*>(job.piece_data(task.first_piece));
  uint32_t offset = task.data_offset;
  for (unsigned first = 0; first < task.size; first += kWarpSize) {
    const unsigned index = first + lane;
    const bool is_data = index < task.size && (index == 0 || bytes[index - 1] != marker::kPrefix);
    const unsigned data_lanes = __ballot_sync(kWholeWarp, is_data);
    if (is_data) data[byte_in_words(offset + __popc(data_lanes & ((1U << lane) - 1)))] = bytes[index];
    offset += __popc(data_lanes);
  }
  if (offset == task.interval_bytes && offset + lane < round_up<uint32_t>(offset, sizeof(uint32_t))) {
    data[byte_in_words(offset + lane)] = 0;
  }
}

__global__ void __launch_bounds__(kThreads) unstuff(const __grid_constant__ ScanJob job) {
  if (blockIdx.x < kSetUpBlocks) return set_up(job);
  constexpr unsigned kTaskVectors = kWarps * sizeof(UnstuffTask) / sizeof(uint4);
  __shared__ uint4 tasks[kTaskVectors];
  __shared__ uint4 staged[kWarps][kWarpSize];
  const unsigned first_task = (blockIdx.x - kSetUpBlocks) * kWarps;
  if (threadIdx.x < kTaskVectors)
    tasks[threadIdx.x] = reinterpret_cast<const uint4*>(job.tasks + first_task)[threadIdx.x];
  __syncthreads();
  const unsigned warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  const UnstuffTask task = reinterpret_cast<const UnstuffTask*>(tasks)[warp];
  if (task.source == UnstuffTask::kUnused) return;
  describe_interval(job, task, lane);
  unstuff_stretch(job, task, lane, staged[warp]);
}

}  // namespace

void add_unstuffing(KernelChain& chain, const ScanJob& job) {
  static_assert(UnstuffTask::kGroup % kWarps == 0);
  chain.add(unstuff, {kSetUpBlocks + job.task_capacity / kWarps, kThreads}, job);
}

}  // namespace cudaimage::jpeg
