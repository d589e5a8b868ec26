#pragma once

#include <span>
#include <type_traits>

#include "kernels/core/math.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage {

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool urgent = false;  // its blocks go before those of other streams, because later frames wait for it
  // It runs for milliseconds. Streams share a few hardware queues, so a kernel that waited behind it would
  // hold up other streams: it ends its chain, and the host waits for it.
  bool is_long = false;
};

inline constexpr size_t kArgumentAlignment = 16;

// Begins a row of the table that a batched launch reads. The arguments follow, each aligned.
struct alignas(kArgumentAlignment) BatchRow {
  uint32_t blocks_across, blocks_down, layers;
};

// See kernel.cuh.
template <class... Arguments>
struct Kernel {
  const void *alone, *batched = nullptr;
};

// A launch whose arguments are still the caller's.
struct KernelLaunch {
  const void *kernel, *batched_kernel;
  LaunchShape shape;
  void** arguments;
  std::span<const size_t> argument_sizes;
};

// Every kernel starts here. Unlike <<<>>>, this checks the launch, raises the shared memory limit, lets the
// stream defer it, and compiles as plain C++ for the emulator.
template <class... Arguments>
void launch(Stream& stream, const Kernel<Arguments...>& kernel, const LaunchShape& shape,
            std::type_identity_t<Arguments>... arguments) {
  static constexpr size_t kSizes[] = {sizeof(Arguments)...};
  void* pointers[] = {static_cast<void*>(&arguments)...};
  const KernelLaunch call{kernel.alone, kernel.batched, shape, pointers, kSizes};
  stream.launch(call);
}

}  // namespace cudaimage
