#include "python/src/tensors.hpp"

#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage::python {

// cudaFree waits for the consumer's work.
TensorStore::~TensorStore() {
  const Gpu::Scope scope(gpu_);
  returned_.clear();
  cooling_.clear();
  free_.clear();
}

// Waiting here keeps a consumer that queues work faster than the GPU does it from taking ever more memory.
void TensorStore::reclaim() {
  constexpr size_t kMostCooling = 3, kMostFree = 4;
  std::unique_lock lock(mutex_);
  std::vector<Buffer> returned = std::exchange(returned_, {});
  lock.unlock();
  if (!returned.empty())
    cooling_.push_back(
        {std::move(returned), gpu_.backend() == Backend::Cuda ? gpu_.mark_all_work() : nullptr});
  for (; !cooling_.empty(); cooling_.pop_front()) {
    Cooling& oldest = cooling_.front();
    if (cudaEvent_t event = oldest.unused_after.get()) {
      const bool must_wait = free_.empty() && cooling_.size() >= kMostCooling;
      if (!must_wait && cudaEventQuery(event) == cudaErrorNotReady) return;
      check_cuda(cudaEventSynchronize(event), "cudaEventSynchronize");
    }
    for (Buffer& buffer : oldest.buffers) {
      if (free_.size() < kMostFree) free_.push_back(std::move(buffer));
    }
  }
}

Block TensorStore::take() {
  const Gpu::Scope scope(gpu_);
  reclaim();
  if (free_.empty())
    free_.emplace_back(gpu_.backend() == Backend::Cuda ? Memory::Device : Memory::Pageable, bytes_);
  auto* buffer = new Buffer(std::move(free_.back()));
  free_.pop_back();
  return {buffer, [store = weak_from_this(), gpu = gpu_](Buffer* released) {
            const Gpu::Scope own_scope(gpu);
            const std::unique_ptr<Buffer> owned(released);
            if (const std::shared_ptr<TensorStore> alive = store.lock()) {
              const std::lock_guard lock(alive->mutex_);
              alive->returned_.push_back(std::move(*owned));
            }
          }};
}

}  // namespace cudaimage::python
