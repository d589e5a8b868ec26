#pragma once

#include "engine/operations/tensor_slots.hpp"
#include "engine/runtime/shared_device.hpp"
#include "plugin/gst/references.hpp"
#include "plugin/runtime/stats.hpp"

namespace cudaimage::plugin {

void register_tensor_meta();

// One output buffer, while its slots are filled.
struct OutputBatch {
  struct Slot {
    uint64_t input_index;
    GstClockTime timestamp, duration;
    guint damage_flags = 0;  // of the input
    tensor::SlotReport report{};
  };

  OutputBatch(DevicePtr where, const tensor::Settings& own_settings, int slots);

  uint8_t* slot(int index) const { return values->data() + index * settings.slot_bytes(); }

  // Once all work on it is done.
  BufferPtr to_buffer(std::shared_ptr<Stats> producer) const;

  DevicePtr device;
  tensor::Settings settings;
  int capacity;
  PooledBuffer values;
  std::vector<Slot> delivered;
  bool is_discontinuous = false;
};

}  // namespace cudaimage::plugin
