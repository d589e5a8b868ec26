// Finds the stock elements of a line whose effects and needs show neither in caps nor in metas.
#pragma once

#include <gst/gst.h>

#include <functional>

namespace cudaimage::plugin {

bool is_a(GstElement* element, const char* factory_name);

// Calls `visit` for the elements that `pad` leads to, nearest first. On each branch it stops at a decoder,
// and after an element for which `visit` returns false.
void walk_from(GstPad* pad, const std::function<bool(GstElement*)>& visit);

}  // namespace cudaimage::plugin
