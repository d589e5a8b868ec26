// Brings a file's bytes from pinned memory as a node of the graph, which spares the host a call to the
// driver.
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

// Few threads with several loads each, since they hold their places while they wait for the bus.
constexpr unsigned kThreads = 128, kVectorsEach = 4, kBlockVectors = kThreads * kVectorsEach;

// `from` may lie anywhere, so its aligned vectors go through shared memory, where they are shifted.
struct FetchBytes : Stage<kThreads> {
  static constexpr bool kBatches = false;

  __device__ static void run(uint4* to, const uint8_t* from, uint32_t size) {
    __shared__ uint4 staged[kBlockVectors + 1];
    const unsigned skew = reinterpret_cast<uintptr_t>(from) % sizeof(uint4);
    const unsigned first = blockIdx.x * kBlockVectors;
    const auto load = [&](unsigned index) {
      const bool holds_bytes = (first + index) * sizeof(uint4) < skew + size;
      return holds_bytes ? reinterpret_cast<const uint4*>(from - skew)[first + index] : uint4{};
    };
    uint4 loaded[kVectorsEach];
#pragma unroll
    for (unsigned part = 0; part < kVectorsEach; ++part) loaded[part] = load(part * kThreads + threadIdx.x);
    if (threadIdx.x == 0) staged[kBlockVectors] = load(kBlockVectors);
#pragma unroll
    for (unsigned part = 0; part < kVectorsEach; ++part) staged[part * kThreads + threadIdx.x] = loaded[part];
    __syncthreads();

    for (unsigned index = threadIdx.x; index < kBlockVectors && (first + index) * sizeof(uint4) < size;
         index += kThreads) {
      const uint32_t* words = reinterpret_cast<const uint32_t*>(staged + index) + skew / sizeof(uint32_t);
      const auto word = [&](int at) { return __funnelshift_r(words[at], words[at + 1], 8 * skew); };
      to[first + index] = {word(0), word(1), word(2), word(3)};
    }
  }
};

}  // namespace

void launch_fetch(Stream& stream, uint8_t* to, std::span<const uint8_t> pinned) {
  if (pinned.empty()) return;
  const auto size = static_cast<uint32_t>(pinned.size());
  launch(stream, kernel_of<FetchBytes>(),
         {divide_up<unsigned>(size, kBlockVectors * sizeof(uint4)), kThreads}, reinterpret_cast<uint4*>(to),
         pinned.data(), size);
}

}  // namespace cudaimage::jpeg
