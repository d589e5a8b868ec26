// Caps of raw pads, and the choice between system memory, CUDAMemory and our own frames.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/format.hpp"
#include "plugin/common/references.hpp"

namespace cudaimage::plugin {

class Element;

// The formats at any size in system memory, then those that CUDAMemory can hold.
CapsPtr raw_template_caps(std::span<const Format> formats);

// kOutputFormats for a picture in `natural`: that format, then its colour model, with the chroma that loses
// least first. For a colour picture, grey comes last.
std::vector<Format> formats_by_merit(Format natural);

// The same caps without features.
CapsPtr in_system_memory(GstCaps* caps);

// Each structure in system memory and, if `with_cuda`, in CUDAMemory. A pad's template drops what cannot be.
CapsPtr in_either_memory(GstCaps* caps, bool with_cuda);

// `candidates` with the better memory for what is downstream of `source_pad` first.
CapsPtr order_by_memory(GstPad* source_pad, GstCaps* candidates);

// `candidates` with one kind of memory first, and otherwise in their order.
CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory);

// The part of `caps` that a query's filter allows, CUDAMemory first: in the filter's order, cudaupload would
// pass system memory through.
CapsPtr narrow_to_filter(GstCaps* caps, GstCaps* filter);

// Fixates the first of `candidates` for frames like the input's, and states the input's colorimetry.
CapsPtr fixate_like_input(GstCaps* input, CapsPtr candidates);

// Whether one of our elements is downstream, perhaps behind queues, tees and caps filters. It finds out with
// a query, which Element answers through the second function.
bool device_frames_wanted(GstPad* source_pad);
bool answer_device_frames_query(GstPad* pad, GstQuery* query);

// For an error message: what the element can put out, and what downstream takes.
std::string describe_mismatch(const Element& element, GstCaps* ours, GstCaps* downstream);

}  // namespace cudaimage::plugin
