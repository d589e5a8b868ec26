#pragma once
#include <cstdlib>
#define TUNE(name, usual)                                                                  \
  ([] {                                                                                    \
    static const int value = std::getenv(#name) ? std::atoi(std::getenv(#name)) : (usual); \
    return value;                                                                          \
  }())
