#include "engine/api/client.hpp"

#include <unistd.h>

#include "engine/operations/tensor_slots.hpp"
#include "engine/runtime/activity.hpp"
#include "engine/runtime/thread_pool.hpp"

namespace cudaimage::api {

Client::Client(DevicePtr device, size_t threads) : device_(std::move(device)), most_workers_(threads) {}

// The child of a fork has none of the threads, so it leaves its parent's clients as they are.
std::shared_ptr<Client> Client::make(DevicePtr device, size_t threads) {
  return {new Client(std::move(device), threads), [process = getpid()](Client* client) {
            if (getpid() != process) return;
            client->wait_until_idle();
            delete client;
          }};
}

// Further workers take the next batch, since smaller slices would cost more launches.
size_t Client::slice_size(size_t count) const {
  constexpr size_t kMostSharers = 8;
  return std::clamp(divide_up(count, std::clamp<size_t>(most_workers_, 1, kMostSharers)), size_t{1},
                    tensor::kSliceFiles);
}

void Client::wait_until_idle() {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [this] { return calls_ == 0 && workers_ == 0; });
}

void Client::cancel() {
  cancelled_ = true;
  wait_until_idle();
}

void Client::submit(std::vector<Task> call) {
  constexpr size_t kMostCalls = 64;
  {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [this] { return calls_ < kMostCalls; });
    ++calls_;
  }
  const std::shared_ptr<void> counted(nullptr, [this](void*) {
    const std::lock_guard lock(mutex_);
    --calls_;
    progressed_.notify_all();
  });
  for (Task& task : call) {
    std::erase(task.inputs, nullptr);
    task.inputs.erase(std::unique(task.inputs.begin(), task.inputs.end()), task.inputs.end());
    const auto all_inputs = std::make_shared<Signal>(task.inputs.size() + 1);
    for (const SignalPtr& input : task.inputs) input->then([all_inputs] { all_inputs->count_down(); });
    task.needs_worker |= call.size() > 1;
    all_inputs->then([this, submitted = std::make_shared<Submitted>(Submitted{counted, std::move(task)})] {
      dispatch(submitted);
    });
    all_inputs->count_down();
  }
}

void Client::dispatch(const SubmittedPtr& submitted) {
  if (!submitted->task.needs_worker || !has_workers()) return run(submitted);
  const std::lock_guard lock(mutex_);
  for_workers_.push_back(submitted);
  if (workers_ == most_workers_) return;
  run_async([this] { work(); });
  ++workers_;
}

void Client::work() {
  std::unique_lock lock(mutex_);
  while (!for_workers_.empty()) {
    const SubmittedPtr next = std::move(for_workers_.front());
    for_workers_.pop_front();
    lock.unlock();
    run(next);
    lock.lock();
  }
  --workers_;
  progressed_.notify_all();
}

// Long work gives way to a fork and starts afresh, but not for ever, since a program may keep forking.
std::exception_ptr Client::attempt(const std::function<void()>& step, bool may_repeat) {
  for (int repeats_left = may_repeat ? 32 : 0;; --repeats_left) {
    const Activity activity;
    const Context::Scope scope(device_->context());
    const Interruption interruption([&] {
      return cancelled_ || Activity::is_ending() || (repeats_left > 0 && Activity::holds_up_a_fork());
    });
    try {
      Interruption::check();
      step();
      return nullptr;
    } catch (const Interrupted&) {
      if (cancelled_ || repeats_left == 0) return std::current_exception();
    } catch (const std::exception&) {
      return std::current_exception();
    }
  }
}

void Client::run(const SubmittedPtr& submitted) {
  Task& task = submitted->task;
  const auto rest = std::make_shared<Task::Rest>();
  const std::exception_ptr failure = attempt([&] { *rest = task.start(); }, task.needs_worker);
  const bool on_this_thread =
      !rest->finish || !device_->on_gpu() || !has_workers() || (task.needs_worker && !rest->is_long);
  if (failure || task.is_ready_when_queued) std::exchange(task.output, nullptr)->count_down(failure);
  const Waiting waiting =
      has_workers() && (task.needs_worker || !task.output) ? Waiting::Thrifty : Waiting::Eager;
  if (on_this_thread) return finish(*submitted, *rest, waiting);
  run_async([this, submitted, rest, waiting] { finish(*submitted, *rest, waiting); });
}

// All that the task holds goes before its call ends, after which the client and its device may go.
void Client::finish(Submitted& submitted, Task::Rest& rest, Waiting waiting) {
  const std::exception_ptr failure = rest.finish ? attempt([&] { rest.finish(waiting); }, false) : nullptr;
  const SignalPtr output = std::move(submitted.task.output);
  {
    const Activity activity;
    const Context::Scope scope(device_->context());
    rest = {};
    submitted.task = {};
  }
  if (output) output->count_down(failure);
  submitted.call.reset();
}

}  // namespace cudaimage::api
