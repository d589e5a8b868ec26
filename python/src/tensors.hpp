#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "python/src/gpu.hpp"

namespace cudaimage::python {

// The memory of batches. When Python lets go of one, a consumer's kernels may still be about to read it, on
// any stream. So it is written again only after all the work that the context had by then.
class TensorStore : public std::enable_shared_from_this<TensorStore> {
 public:
  TensorStore(const Gpu& gpu, size_t bytes) : gpu_(gpu), bytes_(bytes) {}
  TensorStore(const TensorStore&) = delete;
  TensorStore& operator=(const TensorStore&) = delete;
  ~TensorStore();

  // For the consumer's thread: on another, marking the context's work could break a graph that it is
  // capturing. The block may outlive the store.
  Block take();

 private:
  struct Cooling {
    std::vector<Buffer> buffers;
    std::shared_ptr<CUevent_st> unused_after;
  };

  void reclaim();

  Gpu gpu_;
  size_t bytes_;
  std::mutex mutex_;
  std::vector<Buffer> returned_;
  std::deque<Cooling> cooling_;
  std::vector<Buffer> free_;
};

}  // namespace cudaimage::python
