// What tests can see of the emulated GPU, and do to it.
#pragma once

#include <cstddef>

namespace emulator {

// Since the process began.
struct Counters {
  size_t launches;                    // of kernels, run or not
  size_t allocations;                 // of device and pinned memory
  size_t device_waits;                // calls that wait for every stream, such as cudaFree
  size_t device_bytes, pinned_bytes;  // held now
};

// All are null in a program without the emulator.
[[gnu::weak]] Counters counters();

// Kernels that are launched between the first two calls do not end before the third, like very slow ones.
[[gnu::weak]] void begin_slow_kernels();
[[gnu::weak]] void end_slow_kernels();
[[gnu::weak]] void finish_slow_kernels();

// How much shared memory a block may have, for streams that are made from now on. Returns the old limit.
[[gnu::weak]] size_t set_most_shared_bytes(size_t bytes);

// The next kernel does not start, for want of memory. The context stays sound.
[[gnu::weak]] void refuse_next_launch();

// Puts a slow kernel on the current context's default stream, as an application may.
[[gnu::weak]] void occupy_default_stream();

}  // namespace emulator
