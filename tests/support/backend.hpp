#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage::test {

bool has_gpu();

// What GST_CUDAIMAGE_BACKEND names; without it, CUDA if there is a device. Throws if it names CUDA in vain.
Backend backend();

// Whether the kernels run in the emulator, where large pictures take too long.
bool emulated();

// Whether backend() is CUDA; for the second, also that it is not emulated.
bool on_cuda();
bool on_gpu();

// CUDAIMAGE_TEST_ROUNDS percent of `usual`, at least 1: fewer under compute-sanitizer, more for a soak.
int rounds(int usual);

// Whether the largest cases are in reach: not in the emulator, nor in a short run.
bool full_size_run();

// While it lives, the emulator gives new streams as much shared memory as an H100 has.
class AmpleSharedMemory {
 public:
  AmpleSharedMemory();
  AmpleSharedMemory(const AmpleSharedMemory&) = delete;
  AmpleSharedMemory& operator=(const AmpleSharedMemory&) = delete;
  ~AmpleSharedMemory();

 private:
  size_t before_ = 0;
};

}  // namespace cudaimage::test
