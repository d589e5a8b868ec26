// The choice between system memory, CUDAMemory and our own frames.
//
// Pads list CUDAMemory on both backends. The CPU backend can read it, and to refuse to write it at
// negotiation lets it say why; an empty answer to a caps query would fail in the source, without a cause.
#pragma once

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

class Element;

bool names_cuda_memory(GstCaps* caps);

// The same caps without features.
CapsPtr in_system_memory(GstCaps* caps);

// Each structure in CUDAMemory and in system memory. A pad's template drops what cannot be.
CapsPtr in_either_memory(GstCaps* caps);

// `candidates` with one kind of memory first, and otherwise in their order.
CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory);

// The part of `caps` that a query's filter, if any, allows. The element's own memory comes first: in the
// filter's order, cudaupload would pass system memory through.
CapsPtr answer_caps(const Element& element, GstCaps* caps, GstCaps* filter);

// Those of `candidates` that the element can write, with the better memory for what is downstream of
// `source_pad` first. Throws NegotiationError if there is none.
CapsPtr order_by_memory(const Element& element, GstPad* source_pad, GstCaps* candidates);

// Whether one of our elements is downstream, perhaps behind queues, tees and caps filters. It finds out with
// a query, which Element answers through the second function.
bool device_frames_wanted(GstPad* source_pad);
bool answer_device_frames_query(GstPad* pad, GstQuery* query);

}  // namespace cudaimage::plugin
