#include "kernels/downscale/cuda/tables.hpp"

#include <algorithm>
#include <cstring>

namespace cudaimage::scaling {

void TableUpload::add_bytes(const void* table, size_t size, const void** on_device) {
  constexpr size_t kCacheLine = 128;
  if (const auto known = std::ranges::find(placements_, table, &Placement::table); known != placements_.end())
    return placements_.push_back({table, 0, known->offset, on_device});
  placements_.push_back({table, size, size_, on_device});
  size_ += round_up(size, kCacheLine);
}

void TableUpload::add(const Taps& taps, TapsView& on_device) {
  add(taps.windows, on_device.windows);
  add(taps.weights, on_device.weights);
  on_device.length = taps.length();
}

DeviceTables TableUpload::upload(Stream& stream) {
  const PooledBuffer staging = stream.pool().take(Memory::Pinned, size_);
  const PooledBuffer memory = stream.pool().take(Memory::Device, size_);
  for (const Placement& placement : placements_) {
    std::memcpy(staging->data() + placement.offset, placement.table, placement.size);
    *placement.on_device = memory->data() + placement.offset;
  }
  stream.hold(staging);
  stream.hold(memory);
  stream.upload({memory, memory->data()}, {staging, staging->data(), size_});
  return {memory, stream.fence()};
}

}  // namespace cudaimage::scaling
