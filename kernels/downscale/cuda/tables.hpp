#pragma once

#include <vector>

#include "kernels/downscale/taps.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::scaling {

// Sends a scaler's tables to the device in one copy.
class TableUpload {
 public:
  // upload() sets `on_device`, which must stay where it is until then.
  template <class Entry>
  void add(const std::vector<Entry>& table, const Entry*& on_device) {
    add_bytes(table.data(), table.size() * sizeof(Entry), reinterpret_cast<const void**>(&on_device));
  }

  void add(const Taps& taps, TapsView& on_device);
  void upload(Buffer& buffer, Stream& stream);

 private:
  struct Placement {
    size_t offset;
    const void** on_device;
  };

  void add_bytes(const void* table, size_t size, const void** on_device);

  std::vector<uint8_t> bytes_;
  std::vector<Placement> placements_;
};

}  // namespace cudaimage::scaling
