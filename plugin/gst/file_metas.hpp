// What a frame's file said besides its pixels, on its way from the decoder to the encoder.
#pragma once

#include "engine/geometry/mapping.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// `turn` is what the decoder has done to the pixels.
void attach_file_metadata(GstBuffer* frame, const jpeg::Header& header, Orientation turn);
void remove_file_metadata(GstBuffer* frame);

// Null if there is none. Its meta has no tags, so other elements keep it too.
const jpeg::Metadata* file_metadata_of(GstBuffer* frame);

// For a frame of this size that has file metadata. A second meta holds the places. Elements that move pixels
// drop it for its tags.
jpeg::Derivation derivation_of(GstBuffer* frame, int width, int height);

// Returns false for any other meta than that second one.
bool move_places(GstMeta* meta, GstBuffer* to, const Mapping& mapping);

// Says that the frame no longer shows all of its file's picture.
void note_hidden_part(GstBuffer* frame);

}  // namespace cudaimage::plugin
