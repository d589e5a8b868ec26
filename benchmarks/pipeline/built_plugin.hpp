#pragma once

namespace cudaimage::bench {

inline constexpr const char* kMainJob =
    "cudajpegdec ! cudamedian ! cudabilateral ! cudadownscale factor=2 ! cudajpegenc";

// Unless GST_PLUGIN_PATH is set, points it at the plugin that was built with this program.
void use_built_plugin();

}  // namespace cudaimage::bench
