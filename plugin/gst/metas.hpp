// What travels with a frame besides its pixels.
#pragma once

#include <functional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

void copy_timing_and_flags(GstBuffer* from, GstBuffer* to);

// Visits the metas that describe the picture, and not the memory that holds it.
void for_each_content_meta(GstBuffer* buffer, const std::function<void(GstMeta*)>& visit);
void copy_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to);

// What a frame's file said besides its pixels, for the encoder. The meta has no tags, so other elements keep
// it too. Null if there is none.
void attach_file_metadata(GstBuffer* buffer, const jpeg::Metadata& metadata);
const jpeg::Metadata* file_metadata_of(GstBuffer* buffer);
void remove_file_metadata(GstBuffer* buffer);

}  // namespace cudaimage::plugin
