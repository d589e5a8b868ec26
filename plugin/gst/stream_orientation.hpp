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

  std::optional<jpeg::Orientation> in_scope(GstTagScope scope) const { return scopes_.at(scope); }

  // The stream's tag goes before a global one.
  jpeg::Orientation at(GstPad* sink_pad) const;

 private:
  std::array<std::optional<jpeg::Orientation>, 2> scopes_;
};

}  // namespace cudaimage::plugin
