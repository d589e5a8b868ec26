#include "kernels/runtime/fence.hpp"

#include <algorithm>
#include <thread>

#include "kernels/core/error.hpp"
#include "kernels/runtime/timeline.hpp"

namespace cudaimage {

void Backoff::pause() {
  using namespace std::chrono_literals;
  constexpr std::chrono::nanoseconds kSpin = 100us, kBetweenLooks = 2us, kShortestNap = 30us,
                                     kThriftyNap = 70us, kLongestNap = 1ms;
  const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start_;
  if (waiting_ == Waiting::Eager && waited < kSpin) {
    const auto until = std::chrono::steady_clock::now() + kBetweenLooks;
    do std::this_thread::yield();
    while (std::chrono::steady_clock::now() < until);
    return;
  }
  std::this_thread::sleep_for(
      std::clamp(waited / 16, waiting_ == Waiting::Thrifty ? kThriftyNap : kShortestNap, kLongestNap));
  if (waiting_ == Waiting::Prompt) waiting_ = Waiting::Thrifty;
}

Fence::Fence(std::shared_ptr<Timeline> timeline)
    : timeline_(std::move(timeline)), number_(++timeline_->issued_) {}

Fence Fence::after(const Context& context, cudaStream_t foreign_stream) {
  Fence fence(std::make_shared<Timeline>(context, foreign_stream));
  fence.record();
  return fence;
}

bool Fence::known_reached() const { return !timeline_ || number_ <= timeline_->reached_; }

// Gives `ask` an event that follows the fence, and notes it if that says that it has been reached.
template <class Ask>
bool Fence::ask_event(const Ask& ask) const {
  if (known_reached()) return true;
  const Context::Scope scope(timeline_->context_);
  const std::lock_guard lock(timeline_->mutex_);
  if (known_reached()) return true;
  const auto& [event, through] = timeline_->recording_after(number_);
  if (ask(event.get())) timeline_->advance(through);
  return known_reached();
}

void Fence::record() const {
  ask_event([](cudaEvent_t) { return false; });
}

void Fence::submit() const {
  if (!known_reached()) timeline_->submit_deferred();
}

bool Fence::reached() const {
  return ask_event([](cudaEvent_t event) {
    const cudaError_t state = cudaEventQuery(event);
    if (state != cudaErrorNotReady) check_cuda(state, "cudaEventQuery");
    return state == cudaSuccess;
  });
}

void Fence::wait(Waiting waiting) const {
  if (known_reached()) return;
  const Context::Scope once_for_all_looks(timeline_->context_);
  for (Backoff backoff(waiting); !reached();) backoff.pause();
}

void Fence::hold_back(cudaStream_t stream) const {
  ask_event([stream](cudaEvent_t event) {
    check_cuda(cudaStreamWaitEvent(stream, event, 0), "cudaStreamWaitEvent");
    return false;
  });
}

const Timeline::Recording& Timeline::recording_after(uint64_t number) {
  const auto covering = std::ranges::lower_bound(recorded_, number, {}, &Recording::through);
  if (covering != recorded_.end()) return *covering;
  end_deferring();
  if (recorded_.empty() || recorded_.front().through > reached_) {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    recorded_.push_front({{event, cudaEventDestroy}, 0});
  }
  const uint64_t through = issued_;
  check_cuda(cudaEventRecord(recorded_.front().event.get(), stream_), "cudaEventRecord");
  recorded_.front().through = through;
  recorded_.splice(recorded_.end(), recorded_, recorded_.begin());
  return recorded_.back();
}

void Timeline::submit_deferred() {
  if (!is_deferring_) return;
  const Context::Scope scope(context_);
  const std::lock_guard lock(mutex_);
  end_deferring();
}

// Whoever asks first may not be the one who needs the work, so all who come later meet its failure too.
void Timeline::end_deferring() {
  if (lost_work_) std::rethrow_exception(lost_work_);
  try {
    if (is_deferring_) deferred_->submit();
  } catch (const std::exception&) {
    lost_work_ = std::current_exception();
    throw;
  }
  is_deferring_ = false;
}

void Timeline::note_idle(uint64_t number) {
  const std::lock_guard lock(mutex_);
  advance(number);
  deferred_->release_tables();
}

void Timeline::close() {
  if (!deferred_) return;
  const Context::Scope scope(context_);
  const std::lock_guard lock(mutex_);
  if (!recorded_.empty()) advance(recorded_.back().through);
  if (!lost_work_) reached_ = UINT64_MAX;
  deferred_.reset();
  recorded_.clear();
}

}  // namespace cudaimage
