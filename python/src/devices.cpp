#include "python/src/devices.hpp"

#include <unistd.h>

#include <map>

#include "kernels/runtime/context.hpp"

namespace cudaimage::python {
namespace {

Device kept(int number, int threads) {
  static auto& devices = *new std::map<std::tuple<pid_t, int, int>, Device>;
  const std::tuple key{getpid(), number, threads};
  if (const auto found = devices.find(key); found != devices.end()) return found->second;
  const Device device = number < 0 ? Device::cpu() : Device::gpu(number);
  return devices.emplace(key, device.with_threads(threads)).first->second;
}

}  // namespace

Device kept_cpu(int threads) { return kept(-1, threads); }

Device kept_gpu(int number, int threads) {
  return kept(number < 0 ? Context::current_device_number() : number, threads);
}

}  // namespace cudaimage::python
