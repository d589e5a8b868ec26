// The formats in the caps of raw pads.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/format.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// The formats at any size in system memory, then those that CUDAMemory can hold.
CapsPtr raw_template_caps(std::span<const Format> formats);

// The formats for a picture in `natural`: that format, then its depth and colour model, with the chroma that
// loses least. Colour gives grey late, and 8 bits become deep last.
std::vector<Format> formats_by_merit(Format natural, std::span<const Format> possible);

// In the order of `caps`.
CapsPtr intersection(GstCaps* caps, GstCaps* other);

CapsPtr without_fields(GstCaps* caps, std::initializer_list<const char*> fields);
inline CapsPtr without_size(GstCaps* caps) { return without_fields(caps, {"width", "height"}); }

// Fixates the first of `candidates` for frames like the input's, and states the input's colorimetry.
CapsPtr fixate_like_input(GstCaps* input, CapsPtr candidates);

// For an error message: what the element can put out, and what downstream takes.
std::string describe_mismatch(GstCaps* ours, GstCaps* downstream);

}  // namespace cudaimage::plugin
