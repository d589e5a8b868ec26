#include "kernels/runtime/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "kernels/core/math.hpp"

namespace cudaimage {

// A line is "number:controllers:path", and version 2 lists no controllers. A container may see only the end
// of that path, at the top. No limit is "max" in version 2, and -1 in version 1.
std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> least;
  std::ifstream cgroups(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       getline(cgroups, number, ':') && getline(cgroups, controllers, ':') && getline(cgroups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path folder = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : "cpu");
    for (const std::filesystem::path& name : std::filesystem::path("." + path)) {
      int64_t quota = 0, period = 0;
      std::ifstream((folder /= name) / (controllers.empty() ? "cpu.max" : "cpu.cfs_quota_us")) >> quota >>
          period;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
      if (quota > 0 && period > 0)
        least = std::min<int64_t>(divide_up(quota, period), least.value_or(CPU_SETSIZE));
    }
  }
  return least;
}

int usable_cores() {
  static const int paid_for = cgroup_cores().value_or(CPU_SETSIZE);
  cpu_set_t cores;
  return std::min(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1, paid_for);
}

}  // namespace cudaimage
