// What travels with a frame besides its pixels.
#pragma once

#include <functional>
#include <span>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

void copy_timing_and_flags(GstBuffer* from, GstBuffer* to);

// Visits the metas that describe the picture, and not the memory that holds it.
void for_each_content_meta(GstBuffer* buffer, const std::function<void(GstMeta*)>& visit);
void copy_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to);

// The profile is in a meta without tags, so other elements keep it too. Empty if there is none.
void attach_icc_profile(GstBuffer* buffer, std::span<const uint8_t> profile);
std::span<const uint8_t> icc_profile_of(GstBuffer* buffer);

}  // namespace cudaimage::plugin
