#pragma once

#include <optional>
#include <string>

namespace cudaimage {

// Those that the process may run on, or fewer if its cgroup's quota pays for fewer.
int usable_cores();

// The least CPU quota of the process's cgroup and those above it, in cores, rounded up. It reads cgroups v1
// and v2, in their standard places under `root`.
std::optional<int> cgroup_cores(const std::string& root = "");

}  // namespace cudaimage
