// What travels with a frame besides its pixels.
#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <functional>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// For a field of a meta.
inline int to_int(guint value) { return static_cast<int>(std::min<guint>(value, G_MAXINT)); }

void copy_timing_and_flags(GstBuffer* from, GstBuffer* to);

// Visits the metas that describe the picture, and not the memory that holds it.
void for_each_content_meta(GstBuffer* buffer, const std::function<void(GstMeta*)>& visit);
void copy_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to);

// A frame's pixels may lie in the wrong places, though the decoder has found no damage. It is a buffer flag,
// so that other elements keep it.
inline constexpr guint kSuspectFlag = GST_VIDEO_BUFFER_FLAG_LAST;
inline constexpr guint kDamageFlags = GST_BUFFER_FLAG_CORRUPTED | kSuspectFlag;

inline guint damage_flags_of(GstBuffer* buffer) { return GST_BUFFER_FLAGS(buffer) & kDamageFlags; }

}  // namespace cudaimage::plugin
