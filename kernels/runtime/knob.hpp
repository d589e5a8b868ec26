#pragma once
#include <cstdlib>
namespace cudaimage {
inline int knob(const char* name, int usual) {
  const char* value = std::getenv(name);
  return value ? std::atoi(value) : usual;
}
}  // namespace cudaimage
