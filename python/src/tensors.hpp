#pragma once

#include <mutex>
#include <vector>

#include "python/src/gpu.hpp"

namespace cudaimage::python {

// The memory of batches. When Python lets go of one, a consumer's kernels may still be about to read it, on
// any stream. So it is written again only after all the work that the context had by then.
class TensorStore : public std::enable_shared_from_this<TensorStore> {
 public:
  TensorStore(const Gpu& gpu, size_t bytes);

  // For one thread at a time. The block may outlive the store.
  PooledBuffer take();

 private:
  void reclaim();

  Gpu gpu_;
  size_t bytes_;
  size_t blocks_a_wait_;
  std::mutex mutex_;
  std::vector<PooledBuffer> returned_, free_;
};

}  // namespace cudaimage::python
