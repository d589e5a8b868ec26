#pragma once

#include <vector>

#include "kernels/downscale/taps.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::scaling {

// A scaler's tables, which one stream uploads and any may read.
struct DeviceTables {
  PooledBuffer memory;
  Fence uploaded;

  void use_on(Stream& stream) const {
    stream.follow(uploaded);
    stream.hold(memory);
  }
};

// Sends a scaler's tables to the device in one copy. One that is added twice is sent once.
class TableUpload {
 public:
  // upload() reads `table` and sets `on_device`, so both must stay where they are until then.
  template <class Entry>
  void add(const std::vector<Entry>& table, const Entry*& on_device) {
    add_bytes(table.data(), table.size() * sizeof(Entry), reinterpret_cast<const void**>(&on_device));
  }

  void add(const Taps& taps, TapsView& on_device);
  DeviceTables upload(Stream& stream);

 private:
  struct Placement {
    const void* table;
    size_t size, offset;  // the size is 0 for a repeat
    const void** on_device;
  };

  void add_bytes(const void* table, size_t size, const void** on_device);

  std::vector<Placement> placements_;
  size_t size_ = 0;
};

}  // namespace cudaimage::scaling
