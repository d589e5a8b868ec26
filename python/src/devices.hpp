#pragma once

#include <map>

#include "cudaimage/cudaimage.hpp"
#include "kernels/runtime/context.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage::python {

// Devices are kept for the life of the process, with their streams and memory, so that no call starts from
// nothing. This needs the GIL. No number means the CPU, and -1 the thread's current GPU.
inline Device kept_device(std::optional<int> gpu = std::nullopt, int threads = 0) {
  if (gpu == -1) gpu = Context::current_device_number();
  auto& devices = per_process<std::map<std::pair<std::optional<int>, int>, Device>>();
  if (const auto found = devices.find({gpu, threads}); found != devices.end()) return found->second;
  const Device device = (gpu ? Device::gpu(*gpu) : Device::cpu()).with_threads(threads);
  return devices.emplace(std::pair(gpu, threads), device).first->second;
}

}  // namespace cudaimage::python
