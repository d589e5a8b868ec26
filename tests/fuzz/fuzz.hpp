#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

// Each fuzzer defines this.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace cudaimage::test {

// The fuzzer saves the input that aborts.
inline void require(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", fault);
  std::abort();
}

}  // namespace cudaimage::test
