#pragma once

#include <gst/video/gstvideodecoder.h>

#include <optional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Keeps the image-orientation tag true of the frames that leave the decoder.
class OrientationTags {
 public:
  struct Frame {
    Orientation stored;
    bool turned;
    std::optional<Orientation> upstream;  // what was held back when it came

    bool operator==(const Frame&) const = default;
  };

  explicit OrientationTags(GstVideoDecoder* decoder) : decoder_(decoder) {}

  // These are for when no frame is in flight.
  void begin_stream();
  void announce_again() { announced_.reset(); }

  // On the streaming thread. A parser's tag is the EXIF that is about to be applied, and a container's is
  // not. Only the next frame tells which this event has, so the orientation is taken out of it.
  void hold_back(EventPtr& tags);
  std::optional<Orientation> held_back() const { return held_back_; }

  // At the frame's delivery.
  void announce(const Frame& frame);

 private:
  GstVideoDecoder* decoder_;
  std::optional<Orientation> held_back_;
  std::optional<Frame> announced_;
  bool frames_state_orientation_ = false;
};

}  // namespace cudaimage::plugin
