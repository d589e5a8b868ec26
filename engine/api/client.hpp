#pragma once

#include "engine/operations/profile_cache.hpp"
#include "engine/runtime/shared_device.hpp"
#include "kernels/runtime/signal.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage::api {

// A slice of one call's batch.
struct Task {
  // What start() leaves to do.
  struct Rest {
    std::function<void(Waiting)> finish{};
    bool is_long = false;  // it only waits, so a worker goes on without it
  };

  std::function<Rest()> start;  // does the host's part, and queues the GPU's
  SignalPtr output;
  std::vector<SignalPtr> inputs{};
  bool is_ready_when_queued = false;  // the output is signalled before finish()
  bool needs_worker = false;          // else it starts on the thread that has the last input
};

// Runs the tasks of a Device and its copies.
class Client {
 public:
  static std::shared_ptr<Client> make(DevicePtr device, size_t threads);

  const DevicePtr& device() const { return device_; }
  int device_number() const { return device_number_; }
  ProfileCache& profiles() { return profiles_; }

  // Without workers, a call's own thread does the work and waits for it.
  bool has_workers() const { return most_workers_ > 0; }

  // Pictures in one task of a batch of `count`, where the host's part is worth spreading.
  size_t slice_size(size_t count) const;

  // Waits while many calls are under way.
  void submit(std::vector<Task> call);
  void wait_until_idle(bool cancels);

 private:
  struct Submitted : Task {
    std::shared_ptr<void> call;
    Rest rest{};
  };

  Client(DevicePtr device, size_t threads) : device_(std::move(device)), most_workers_(threads) {}

  void run_after_inputs(const std::shared_ptr<Submitted>& task);
  void run(const std::shared_ptr<Submitted>& task);
  std::exception_ptr attempt(const std::function<void()>& step, bool may_repeat);
  void finish(Submitted& task, Waiting waiting);

  DevicePtr device_;
  const int device_number_ = device_->context().device_number();
  const size_t most_workers_;
  ProfileCache profiles_;
  std::shared_ptr<ThreadQuota> workers_ = std::make_shared<ThreadQuota>(ThreadQuota{most_workers_});
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable call_ended_;
  size_t calls_ = 0;
};

}  // namespace cudaimage::api
