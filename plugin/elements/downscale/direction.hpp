#pragma once

#include <gst/video/video.h>

#include <array>

#include "plugin/gst/stream_orientation.hpp"

namespace cudaimage::plugin {

// The turn that `video-direction` asks for. While it is `auto`, downstream's image-orientation tags say that
// the picture is upright. The streaming thread uses it.
class Direction {
 public:
  // Throws for `custom`.
  Orientation turn(GstVideoOrientationMethod method, GstPad* sink_pad) const;

  // For each event on its way downstream.
  void pass(EventPtr& event);

  // Sends the tags again if `method` has changed from or to `auto`.
  void follow(GstVideoOrientationMethod method, GstPad* source_pad);

 private:
  EventPtr event_for(GstTagScope scope) const;

  StreamOrientation orientation_;
  std::array<MiniPtr<GstTagList>, 2>
      tags_;  // each scope's last, which need not be the one with the orientation
  bool resets_ = false;
};

}  // namespace cudaimage::plugin
