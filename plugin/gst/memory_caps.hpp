// System memory and CUDAMemory in caps.
//
// Pads list CUDAMemory on both backends. The CPU backend can read it, and to refuse to write it at
// negotiation lets it say why; an empty answer to a caps query would fail in the source, without a cause.
#pragma once

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

bool names_cuda_memory(GstCaps* caps);

// The same caps without features.
CapsPtr in_system_memory(GstCaps* caps);

// Each structure in CUDAMemory and in system memory. A pad's template drops what cannot be.
CapsPtr in_either_memory(GstCaps* caps);

// For an intersection that keeps the other side's memory.
CapsPtr in_any_memory(GstCaps* caps);

CapsPtr part_in_memory(GstCaps* caps, bool cuda_memory);

// `candidates` with one kind of memory first, and otherwise in their order.
CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory);

// The part of `caps` that a query's filter, if any, allows. The element's own memory comes first: in the
// filter's order, cudaupload would pass system memory through.
CapsPtr answer_caps(GstCaps* caps, GstCaps* filter, bool on_gpu);

}  // namespace cudaimage::plugin
