#include "python/src/devices.hpp"

#include <pthread.h>

#include <map>

#include "kernels/runtime/context.hpp"

namespace cudaimage::python {
namespace {

// The child of a fork has none of their threads.
Device kept(int number, int threads) {
  using Devices = std::map<std::pair<int, int>, Device>;
  static auto* devices = new Devices;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { devices = new Devices; });
  const std::pair key{number, threads};
  if (const auto found = devices->find(key); found != devices->end()) return found->second;
  const Device device = number < 0 ? Device::cpu() : Device::gpu(number);
  return devices->emplace(key, device.with_threads(threads)).first->second;
}

}  // namespace

Device kept_cpu(int threads) { return kept(-1, threads); }

Device kept_gpu(int number, int threads) {
  return kept(number < 0 ? Context::current_device_number() : number, threads);
}

}  // namespace cudaimage::python
