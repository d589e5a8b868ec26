// GstAnalyticsRelationMeta, which exists from GStreamer 1.24 on.
#pragma once

#include <gst/gst.h>

#include <functional>

#include "engine/geometry/mapping.hpp"

namespace cudaimage::plugin {

bool is_analytics_meta(const GstMeta* meta);

// Gives each detection's type, and the upright rectangle around it.
void for_each_detection(GstMeta* meta, const std::function<void(GQuark type, const Rectangle& area)>& visit);

// Moves detections and masks. Those that are cut off go, with what described only them, and the ids close up.
void move_analytics(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping);

}  // namespace cudaimage::plugin
