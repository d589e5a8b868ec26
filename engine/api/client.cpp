#include "engine/api/client.hpp"

#include <unistd.h>

#include "engine/operations/tensor_slots.hpp"
#include "engine/runtime/activity.hpp"

namespace cudaimage::api {

// The child of a fork has none of the threads, so it leaves its parent's clients as they are.
std::shared_ptr<Client> Client::make(DevicePtr device, size_t threads) {
  return {new Client(std::move(device), threads), [process = getpid()](Client* client) {
            if (getpid() != process) return;
            client->wait_until_idle(false);
            delete client;
          }};
}

// Further workers take the next batch, since smaller slices would cost more launches.
size_t Client::slice_size(size_t count) const {
  constexpr size_t kMostSharers = 8;
  return std::clamp(divide_up(count, std::clamp<size_t>(most_workers_, 1, kMostSharers)), size_t{1},
                    tensor::kSliceFiles);
}

void Client::wait_until_idle(bool cancels) {
  std::unique_lock lock(mutex_);
  if (cancels) cancelled_ = true;
  call_ended_.wait(lock, [this] { return calls_ == 0; });
}

void Client::submit(std::vector<Task> call) {
  constexpr size_t kMostCalls = 64;
  std::unique_lock lock(mutex_);
  call_ended_.wait(lock, [this] { return calls_ < kMostCalls; });
  ++calls_;
  lock.unlock();
  const std::shared_ptr<void> counted(nullptr, [this](void*) {
    const std::lock_guard own_lock(mutex_);
    --calls_;
    call_ended_.notify_all();
  });
  for (Task& task : call) {
    std::erase(task.inputs, nullptr);
    task.inputs.erase(std::unique(task.inputs.begin(), task.inputs.end()), task.inputs.end());
    const auto all_inputs = std::make_shared<Signal>(task.inputs.size() + 1);
    for (const SignalPtr& input : task.inputs) input->then([all_inputs] { all_inputs->count_down(); });
    task.needs_worker |= call.size() > 1;
    all_inputs->then([this, submitted = std::make_shared<Submitted>(Submitted{counted, std::move(task)})] {
      if (!submitted->task.needs_worker || !has_workers()) return run(submitted);
      run_async([this, submitted] { run(submitted); }, workers_);
    });
    all_inputs->count_down();
  }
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

void Client::run(const std::shared_ptr<Submitted>& submitted) {
  Task& task = submitted->task;
  Task::Rest& rest = submitted->rest;
  const std::exception_ptr failure = attempt([&] { rest = task.start(); }, task.needs_worker);
  if (failure || task.is_ready_when_queued) std::exchange(task.output, nullptr)->count_down(failure);
  const Waiting of_workers = task.needs_worker || !task.output ? Waiting::Thrifty : Waiting::Eager;
  const Waiting waiting = has_workers() ? of_workers : device_->waiting_of_a_caller();
  if (!rest.finish || !device_->on_gpu() || !has_workers() || (task.needs_worker && !rest.is_long))
    return finish(*submitted, waiting);
  run_async([this, submitted, waiting] { finish(*submitted, waiting); });
}

// All that the task holds goes before its call ends, after which the client and its device may go.
void Client::finish(Submitted& submitted, Waiting waiting) {
  Task::Rest& rest = submitted.rest;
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
