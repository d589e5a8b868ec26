// What the encoder writes besides the pixels.
#pragma once

#include <gst/gst.h>

#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage::plugin {

enum class MetadataChoice { Picture, None, All };

// `stream` has what the caps and the tags say, and the frame brings what its file said. Runs on the streaming
// thread.
jpeg::Metadata metadata_to_write(MetadataChoice choice, jpeg::Metadata stream, GstBuffer* frame,
                                 GstPad* sink_pad, int width, int height);

}  // namespace cudaimage::plugin
