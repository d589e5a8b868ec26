#include "python/src/devices.hpp"

#include <unistd.h>

#include <map>

namespace cudaimage::python {

Device kept(Device device) {
  static auto& devices = *new std::map<std::pair<pid_t, int>, Device>;
  devices.try_emplace({getpid(), device.number()}, device);
  return device;
}

}  // namespace cudaimage::python
