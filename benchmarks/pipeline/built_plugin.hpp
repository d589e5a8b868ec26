#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace cudaimage::bench {

// For later pipelines, in this process and its children.
// Unless GST_PLUGIN_PATH is set, points it at the plugin that was built with this program.
inline void use_built_plugin(const std::string& backend) {
  setenv("GST_CUDAIMAGE_BACKEND", backend.c_str(), 1);
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  setenv("GST_PLUGIN_PATH", (program.parent_path().parent_path() / "plugin").c_str(), 0);
}

}  // namespace cudaimage::bench
