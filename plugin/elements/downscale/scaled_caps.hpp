// The caps of cudadownscale.
#pragma once

#include "plugin/elements/downscale/geometry.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// What the other pad can have: first the same format at any size, then conversions.
CapsPtr scalable_caps(GstPadDirection direction, GstCaps* caps);

struct ScaledOutput {
  CapsPtr caps;
  Mapping placement;  // its source counts from the corner of the picture to scale
};

// Fixed caps from `candidates` for a picture of `source` size in frames with the `input` caps. Throws
// NegotiationError.
ScaledOutput choose_scaled_output(GstCaps* input, Size source, const SizeRequest& request,
                                  GstCaps* candidates);

}  // namespace cudaimage::plugin
