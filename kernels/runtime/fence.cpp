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

Event::Event() {
  cudaEvent_t handle = nullptr;
  check_cuda(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  handle_.reset(handle);
}

void Event::record(cudaStream_t stream) {
  check_cuda(cudaEventRecord(handle_.get(), stream), "cudaEventRecord");
}

void Event::hold_back(cudaStream_t stream) const {
  check_cuda(cudaStreamWaitEvent(stream, handle_.get(), 0), "cudaStreamWaitEvent");
}

bool Event::reached() const {
  const cudaError_t state = cudaEventQuery(handle_.get());
  if (state != cudaErrorNotReady) check_cuda(state, "cudaEventQuery");
  return state == cudaSuccess;
}

void Fence::record() const {
  if (!known_reached()) timeline_->reached(number_, [](const Event&) { return false; });
}

void Fence::submit() const {
  if (!known_reached()) timeline_->submit_deferred();
}

bool Fence::known_reached() const { return !timeline_ || timeline_->known_reached(number_); }

bool Fence::reached() const { return known_reached() || timeline_->reached(number_, &Event::reached); }

void Fence::wait(Waiting waiting) const {
  for (Backoff backoff(waiting); !reached();) backoff.pause();
}

void Fence::hold_back(cudaStream_t stream) const {
  if (!known_reached())
    timeline_->reached(number_, [&](const Event& event) { return event.hold_back(stream), false; });
}

}  // namespace cudaimage
