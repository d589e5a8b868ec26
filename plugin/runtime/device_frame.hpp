#pragma once

#include "engine/runtime/shared_device.hpp"
#include "plugin/runtime/stats.hpp"

namespace cudaimage::plugin {

// Pixels in a device's memory. They change only once nobody else can see them; see overwritable_pixels().
struct DeviceFrame {
  DevicePtr device;
  std::shared_ptr<Stats> producer;
  ImageLayout layout, host_layout;  // the same on the CPU, where a map returns the frame itself
  PooledBuffer pixels;
  std::shared_ptr<PendingWork> writing{};  // null if the frame is complete
  std::weak_ptr<const Buffer> source{};    // the pixels that this work reads

  ImageView view(const Colorimetry& colorimetry = {}) const {
    return layout.view(pixels->data(), colorimetry);
  }

  // Lets later work on `stream` read the frame.
  void open_for(Stream& stream) const {
    if (writing) stream.follow(writing->end());
    stream.hold(pixels);
  }
};

}  // namespace cudaimage::plugin
