#pragma once

#include <future>

#include "engine/runtime/quarantine.hpp"
#include "engine/runtime/stream_pool.hpp"

namespace cudaimage {

enum class BackendChoice { Auto, Cuda, Cpu };

inline constexpr const char* kBackendVariable = "GST_CUDAIMAGE_BACKEND";
// Nothing for a value that names no backend.
std::optional<BackendChoice> backend_in_environment();

// What all users of one context share: the scheduler, streams and memory. So a pipeline that stops frees
// nothing, which would stall the others. A thread frees what has lain unused for some seconds. Any thread may
// use it.
class SharedDevice {
 public:
  static DevicePtr of(const Context& context);

  explicit SharedDevice(const Context& context);
  ~SharedDevice();

  const Context& context() const { return context_; }
  bool on_gpu() const { return context_.backend() == Backend::Cuda; }
  Memory image_memory() const { return on_gpu() ? Memory::Device : Memory::Pageable; }
  Memory host_memory() const { return on_gpu() ? Memory::Pinned : Memory::Pageable; }  // that kernels reach

  MemoryPool& pool() { return *pool_; }
  StreamPool& streams() { return streams_; }
  const Scheduler& scheduler() const { return scheduler_; }
  const std::shared_ptr<Quarantine>& quarantine(Quarantine::Readers readers) { return quarantines_[readers]; }

  PooledBuffer take(Memory memory, size_t size) { return pool_->take(memory, size); }
  // Pinned, or null if many files wait there: a crowd that allocated its backlog would only add to it.
  PooledBuffer take_for_waiting_file(size_t size);

  // The CPU admits everything.
  Scheduler::Ticket admit(const Cost& cost) { return on_gpu() ? scheduler_.admit(cost) : nullptr; }
  // Whether a client that has a job under way may start another. Threads that waited for more streams, while
  // they held some, could come to hold them all.
  bool has_room_to_spare() { return !scheduler_.has_queue() && streams_.has_one_to_spare(); }
  // For a thread that waits for its own call. Several that spun would keep each other out of the driver.
  Waiting waiting_of_a_caller() { return streams_.in_use() > 2 ? Waiting::Prompt : Waiting::Eager; }
  bool is_busy() { return scheduler_.is_busy(streams_.in_use()); }

 private:
  void trim();

  Context context_;
  Scheduler scheduler_;
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>(context_);
  std::array<std::shared_ptr<Quarantine>, 2> quarantines_{
      std::make_shared<Quarantine>(context_, Quarantine::DefaultStream),
      std::make_shared<Quarantine>(context_, Quarantine::AnyStream)};
  StreamPool streams_{scheduler_};
  std::promise<void> closing_;
  std::thread trimmer_;
};

}  // namespace cudaimage
