// GstAnalyticsRelationMeta, which exists from GStreamer 1.24 on.
#pragma once

#include <gst/gst.h>

#include "plugin/gst/mapping.hpp"

namespace cudaimage::plugin {

bool is_analytics_meta(const GstMeta* meta);

// Moves detections and masks. Those that are cut off go, with what described only them, and the ids close up.
void move_analytics(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping);

}  // namespace cudaimage::plugin
