#pragma once

#include <gst/video/video.h>

#include <array>
#include <optional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// The turn that `video-direction` asks for. While it is `auto`, downstream's image-orientation tags say that
// the picture is upright. The streaming thread uses it.
class Direction {
 public:
  // Throws for `custom`.
  jpeg::Orientation turn(GstVideoOrientationMethod method) const;

  // For each event on its way downstream.
  void pass(EventPtr& event);

  // Sends the tags again if `method` has changed from or to `auto`.
  void follow(GstVideoOrientationMethod method, GstPad* source_pad);

 private:
  struct Scope {
    MiniPtr<GstTagList> tags;  // the last, which need not be the one with the orientation
    std::optional<jpeg::Orientation> orientation;
  };

  EventPtr event_for(const Scope& scope) const;

  std::array<Scope, 2> scopes_;  // by GstTagScope
  bool resets_ = false;
};

}  // namespace cudaimage::plugin
