#include "kernels/downscale/cuda/tables.hpp"

#include <cstring>

namespace cudaimage::scaling {

void TableUpload::add_bytes(const void* table, size_t size, const void** on_device) {
  constexpr size_t kCacheLine = 128;
  const size_t offset = round_up(bytes_.size(), kCacheLine);
  bytes_.resize(offset + size);
  std::memcpy(bytes_.data() + offset, table, size);
  placements_.push_back({offset, on_device});
}

void TableUpload::add(const Taps& taps, TapsView& on_device) {
  add(taps.windows, on_device.windows);
  add(taps.weights, on_device.weights);
  on_device.length = taps.length();
}

void TableUpload::upload(Buffer& buffer, Stream& stream) {
  buffer.reserve(bytes_.size());
  // A copy from pageable memory has read its source when it returns, and follows the frames in the queue.
  stream.copy(buffer.data(), bytes_.data(), bytes_.size());
  for (const Placement& placement : placements_) *placement.on_device = buffer.data() + placement.offset;
}

}  // namespace cudaimage::scaling
