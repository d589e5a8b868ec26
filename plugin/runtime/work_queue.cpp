#include "plugin/runtime/work_queue.hpp"

#include <pthread.h>

#include <utility>

#include "plugin/runtime/trace.hpp"

namespace cudaimage::plugin {

void WorkQueue::push(std::unique_ptr<Job> job) {
  {
    const std::lock_guard lock(mutex_);
    if (caller_works_) return entries_.push_back({std::move(job)});
    if (unstarted() >= idle_threads_) {
      threads_.emplace_back([this] { work(); });
      ++idle_threads_;
    }
    entries_.push_back({std::move(job)});
  }
  job_added_.notify_one();
}

void WorkQueue::work_on_pushed(const std::function<void()>& push_job) {
  std::unique_lock lock(mutex_);
  caller_works_ = entries_.empty();
  lock.unlock();
  push_job();
  lock.lock();
  if (!std::exchange(caller_works_, false)) return;
  while (unstarted() > 0) run_next(lock, true);
  if (!delivering_) deliver_finished(lock);
}

std::shared_ptr<Lane> WorkQueue::borrow_lane() {
  std::unique_lock lock(mutex_);
  if (idle_lanes_.empty()) {
    lock.unlock();
    return owner_.new_lane();
  }
  std::shared_ptr<Lane> lane = std::move(idle_lanes_.back());
  idle_lanes_.pop_back();
  return lane;
}

// A lane whose job throws is not used again, since work may still be queued on it.
void WorkQueue::run_now(Job& job, bool source_idles) {
  std::shared_ptr<Lane> lane = borrow_lane();
  lane->source_idles = source_idles;
  {
    const TraceRange range(owner_.element());
    const Device::Scope scope(lane->device);
    job.run(*lane);
  }
  const std::lock_guard lock(mutex_);
  idle_lanes_.push_back(std::move(lane));
}

void WorkQueue::work() {
  pthread_setname_np(pthread_self(), "cudaimage");
  std::unique_lock lock(mutex_);
  for (;;) {
    job_added_.wait(lock, [this] { return stopping_ || unstarted() > 0; });
    --idle_threads_;
    if (unstarted() == 0) return;
    run_next(lock, false);
    if (!delivering_) deliver_finished(lock);
    ++idle_threads_;
  }
}

void WorkQueue::run_next(std::unique_lock<std::mutex>& lock, bool source_idles) {
  Entry& entry = entries_[started_++];
  if (!discarding()) {
    lock.unlock();
    try {
      run_now(*entry.job, source_idles);
    } catch (const std::exception&) {
      entry.failure = std::current_exception();
    }
    lock.lock();
  }
  entry.finished = true;
}

void WorkQueue::deliver_finished(std::unique_lock<std::mutex>& lock) {
  delivering_ = true;
  while (!entries_.empty() && entries_.front().finished) {
    Entry& entry = entries_.front();
    const bool wanted = !discarding();
    lock.unlock();
    const GstFlowReturn flow = owner_.guard([&] {
      if (wanted && entry.failure) std::rethrow_exception(entry.failure);
      return wanted ? entry.job->deliver() : GST_FLOW_OK;
    });
    entry.job.reset();
    lock.lock();
    if (wanted) flow_ = flow;
    entries_.pop_front();
    --started_;
    job_left_.notify_all();
  }
  delivering_ = false;
}

void WorkQueue::wait_for_room(size_t depth) {
  std::unique_lock lock(mutex_);
  job_left_.wait(lock, [&] { return flushing_ || entries_.size() < depth; });
}

GstFlowReturn WorkQueue::take_flow() {
  const std::lock_guard lock(mutex_);
  if (flushing_) return GST_FLOW_FLUSHING;
  return discarding() ? flow_ : std::exchange(flow_, GST_FLOW_OK);
}

void WorkQueue::begin_segment() {
  const std::lock_guard lock(mutex_);
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void WorkQueue::begin_flush() {
  const std::lock_guard lock(mutex_);
  flushing_ = true;
  job_left_.notify_all();
}

void WorkQueue::end_flush() {
  std::unique_lock lock(mutex_);
  flushing_ = true;
  job_left_.wait(lock, [this] { return entries_.empty(); });
  flushing_ = false;
  flow_ = GST_FLOW_OK;
}

void WorkQueue::stop() {
  end_flush();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  job_added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  idle_lanes_.clear();
  stopping_ = false;
}

}  // namespace cudaimage::plugin
