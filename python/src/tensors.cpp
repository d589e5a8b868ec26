#include "python/src/tensors.hpp"

#include <algorithm>
#include <utility>

namespace cudaimage::python {
namespace {

// A wait drains the consumer's queue, so many batches share one.
size_t blocks_a_wait(const Gpu& gpu, size_t bytes) {
  constexpr size_t kLeast = 3, kMost = 64, kBytes = size_t{512} << 20;
  return gpu.backend() == Backend::Cuda ? std::clamp(kBytes / bytes, kLeast, kMost) : 1;
}

}  // namespace

TensorStore::TensorStore(const Gpu& gpu, size_t bytes)
    : gpu_(gpu), bytes_(bytes), blocks_a_wait_(blocks_a_wait(gpu, bytes)) {}

void TensorStore::reclaim() {
  constexpr size_t kSpareBlocks = 3;
  {
    const std::lock_guard lock(mutex_);
    if (!free_.empty() || returned_.size() < blocks_a_wait_) return;
    free_.swap(returned_);
  }
  free_.resize(std::min(free_.size(), blocks_a_wait_ + kSpareBlocks));
  gpu_.wait_for_all_work();
}

PooledBuffer TensorStore::take() {
  const Gpu::Scope scope(gpu_);
  reclaim();
  if (free_.empty()) free_.push_back(gpu_.allocate(bytes_));
  PooledBuffer block = std::move(free_.back());
  free_.pop_back();
  const auto* buffer = block.get();
  return {buffer, [store = weak_from_this(), block = std::move(block)](const Buffer* /*same*/) mutable {
            PooledBuffer released = std::move(block);
            if (const std::shared_ptr<TensorStore> alive = store.lock()) {
              const std::lock_guard lock(alive->mutex_);
              alive->returned_.push_back(std::move(released));
            }
          }};
}

}  // namespace cudaimage::python
