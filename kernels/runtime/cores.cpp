#include "kernels/runtime/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "kernels/core/math.hpp"

namespace cudaimage {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(const std::string& names) { return ("," + names + ",").find(",cpu,") != std::string::npos; }

// A line is "number:controllers:path". Version 2 lists no controllers.
std::optional<fs::path> own_cgroup(const fs::path& root, bool is_version_2) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

// No limit is "max" in version 2, and -1 in version 1.
std::optional<int> quota_in(const fs::path& folder, bool is_version_2) {
  int64_t quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(divide_up(quota, period), CPU_SETSIZE));
}

// The fields of a line of /proc/self/mountinfo that matter here.
struct Mount {
  std::string top, place, type, options;  // `top` is the cgroup that is seen at `place`

  explicit Mount(const std::string& line) {
    std::istringstream fields(line);
    std::string other;
    fields >> other >> other >> other >> top >> place;
    while (fields >> other && other != "-") {
    }
    fields >> type >> other >> options;
  }
};

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> least;
  std::ifstream mounts(fs::path(root) / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const Mount mount(line);
    const bool is_version_2 = mount.type == "cgroup2";
    if (!is_version_2 && !(mount.type == "cgroup" && lists_cpu(mount.options))) continue;
    const fs::path below = own_cgroup(root, is_version_2).value_or("").lexically_relative(mount.top);
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = root / fs::path(mount.place).relative_path();
    for (const fs::path& name : "." / below) {
      folder /= name;
      if (const std::optional<int> cores = quota_in(folder, is_version_2))
        least = std::min(*cores, least.value_or(*cores));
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
