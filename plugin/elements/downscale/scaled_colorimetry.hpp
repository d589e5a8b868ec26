// The colorimetry of cudadownscale's output. It converts matrix and range, and nothing else.
#pragma once

#include <gst/video/video.h>

#include <optional>
#include <string>

#include "kernels/core/format.hpp"

namespace cudaimage::plugin {

// The input's own; for another colour model, with that model's matrix and range at the input's size.
std::string natural_colorimetry(const GstVideoInfo& input, Format from, Format to);

// The truest of `allowed`, a string or a list, for pixels whose own colorimetry is `natural`. Nothing if
// each would need another transfer function or other primaries.
std::optional<std::string> choose_colorimetry(const GValue* allowed, const std::string& natural);

}  // namespace cudaimage::plugin
