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
    task.needs_worker |= call.size() > 1;
    run_after_inputs(std::make_shared<Submitted>(Submitted{std::move(task), counted}));
  }
}

void Client::run_after_inputs(const std::shared_ptr<Submitted>& task) {
  std::erase_if(task->inputs, [](const SignalPtr& input) { return !input || input->is_set(); });
  if (!task->inputs.empty())
    return SignalPtr(task->inputs[0])->then([this, task] { run_after_inputs(task); });
  if (!task->needs_worker || !has_workers()) return run(task);
  run_async([this, task] { run(task); }, workers_);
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

void Client::run(const std::shared_ptr<Submitted>& task) {
  const std::exception_ptr failure = attempt([&] { task->rest = task->start(); }, task->needs_worker);
  if (failure || task->is_ready_when_queued) std::exchange(task->output, nullptr)->count_down(failure);
  const Waiting of_workers = task->needs_worker || !task->output ? Waiting::Thrifty : Waiting::Eager;
  const Waiting waiting = has_workers() ? of_workers : device_->waiting_of_a_caller();
  if (!task->rest.finish || !device_->on_gpu() || !has_workers() ||
      (task->needs_worker && !task->rest.is_long))
    return finish(*task, waiting);
  run_async([this, task, waiting] { finish(*task, waiting); });
}

// All that the task holds goes before its call ends, after which the client and its device may go.
void Client::finish(Submitted& task, Waiting waiting) {
  const auto failure = task.rest.finish ? attempt([&] { task.rest.finish(waiting); }, false) : nullptr;
  {
    const Activity activity;
    const Context::Scope scope(device_->context());
    task.rest = {};
    task.start = {};
  }
  if (task.output) task.output->count_down(failure);
  task.call.reset();
}

}  // namespace cudaimage::api
