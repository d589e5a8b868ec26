#pragma once

#include "plugin/elements/jpegdec/splitter.hpp"
#include "plugin/runtime/device.hpp"
#include "plugin/runtime/recycler.hpp"

namespace cudaimage::plugin {

// Moves pictures into pinned memory on the streaming thread, whose cache as a rule still holds them. Another
// core takes several times as long, and leaves the source a buffer that is as slow to fill again.
class InputStage {
 public:
  explicit InputStage(const Device& device);

  // Leaves a picture alone that gains nothing by it.
  void pin(CodedFrame::Picture& picture);

 private:
  Device device_;
  Recycler<Buffer> copies_;
};

}  // namespace cudaimage::plugin
