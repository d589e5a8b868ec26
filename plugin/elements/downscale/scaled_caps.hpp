// The caps of cudadownscale.
#pragma once

#include "engine/geometry/sizing.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// What the other pad can have: first the same format at any size, then conversions. A turn may change the
// order of the fields.
CapsPtr scalable_caps(GstPadDirection direction, GstCaps* caps, bool may_turn);

// Nothing if fixed caps leave the order of the fields to each buffer.
std::optional<bool> states_top_field_first(GstCaps* caps);

struct ScaledOutput {
  CapsPtr caps;
  Fitting fitting;
};

// Fixed caps from `candidates` for a picture of `source` size, before its turn, in frames with the `input`
// caps. Throws NegotiationError.
ScaledOutput choose_scaled_output(GstCaps* input, Size source, Orientation turn, const SizeRequest& request,
                                  GstCaps* candidates);

}  // namespace cudaimage::plugin
