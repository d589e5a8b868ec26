#pragma once

#include <array>
#include <optional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// What viewers must do to the frames that reach a pad, as the image-orientation tags say. The streaming
// thread uses it.
class StreamOrientation {
 public:
  // Returns whether the event has stated an orientation.
  bool take(GstEvent* event);

  std::optional<Orientation> in_scope(GstTagScope scope) const { return scopes_.at(scope); }

  // The stream's tag goes before a global one.
  Orientation at(GstPad* sink_pad) const;

  // videorate sends a frame after the tag of the next. For such a frame, its own orientation. Call it for
  // each.
  std::optional<Orientation> of_late_frame(GstBuffer* frame, GstPad* sink_pad);

 private:
  std::optional<Orientation> stated_at_last_frame_, late_;
  std::array<std::optional<Orientation>, 2> scopes_;
};

}  // namespace cudaimage::plugin
