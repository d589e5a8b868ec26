#pragma once

#include <vector>

#include "kernels/runtime/launch.hpp"

namespace cudaimage {

// A launch with a copy of its arguments, which lie as in a batch's table.
struct KernelCall {
  const void *kernel = nullptr, *batched_kernel = nullptr;
  LaunchShape shape;
  std::vector<uint8_t> argument_bytes;
  std::span<const size_t> argument_sizes;

  void assign(const KernelLaunch& launch);
  std::vector<void*>& point_at_arguments(std::vector<void*>& pointers);
  bool operator==(const KernelCall& other) const;
};

void launch_now(cudaStream_t stream, const void* kernel, const LaunchShape& shape, void** arguments);

}  // namespace cudaimage
