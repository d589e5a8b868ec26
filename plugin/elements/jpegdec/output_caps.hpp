#pragma once

#include <gst/video/gstvideodecoder.h>

#include "plugin/elements/jpegdec/frame_shape.hpp"
#include "plugin/runtime/downstream.hpp"

namespace cudaimage::plugin {

// The fields of the input's caps, if any, that the output takes over.
CapsPtr container_fields(GstCaps* input_caps);

// What downstream takes for such frames at any size, the best first. Throws NegotiationError.
CapsPtr output_candidates(Downstream& downstream, const FrameShape& shape, GstCaps* container, bool on_gpu);

// Fixed caps from the first of `candidates` that allows the size; null if none does.
CapsPtr first_of_size(GstCaps* candidates, const FrameShape& shape);

std::string why_no_output_caps(GstPad* source_pad, const FrameShape& shape, GstCaps* input_caps);

// The answer to a caps query on the source pad: the frames as they are, then in every other format.
CapsPtr in_any_output_format(GstCaps* current, bool on_gpu);

// The answer to a caps query on the sink pad: a size or a rate that downstream insists on reaches the camera.
CapsPtr input_caps_for(GstVideoDecoder* decoder, bool keeps_size, bool keeps_rate, GstCaps* filter);

}  // namespace cudaimage::plugin
