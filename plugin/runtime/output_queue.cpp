#include "plugin/runtime/output_queue.hpp"

#include <algorithm>

namespace cudaimage::plugin {

GstFlowReturn OutputQueue::wait_for_room(size_t depth) {
  Lock locked = lock();
  wait_until_fewer_than(depth, locked);
  return flushing() || has_ended() ? answer() : GST_FLOW_OK;
}

GstFlowReturn OutputQueue::add(std::unique_ptr<OutputJob> job, RunOn run_on) {
  const Lock locked = JobQueue::add(std::move(job), run_on);
  return answer();
}

GstFlowReturn OutputQueue::run_here(std::unique_ptr<OutputJob> job, Waiting waiting) {
  Lock locked = lock();
  JobQueue::run_here(std::move(job), waiting, locked);
  return answer();
}

GstFlowReturn OutputQueue::drain() {
  Lock locked = lock();
  wait_until_fewer_than(1, locked);
  return answer();
}

// At the start, a pad may be linked only in answer to its caps.
bool OutputQueue::must_pause() {
  if (!was_linked_ || producer_waits() || has_ended()) return false;
  if (!unlinking_ && gst_pad_is_linked(source_pad_)) return false;
  flow_ = GST_FLOW_NOT_LINKED;
  return true;
}

void OutputQueue::wait_while_unlinked() {
  Lock locked = lock();
  state_changed_.wait(locked, [this] { return flushing() || !delivers_here() || !must_pause(); });
  leaving_ |= delivers_here();
}

// Only a push's return shows that it has reached the peer, and a paused sink keeps it from returning.
void OutputQueue::begin_unlinking() {
  constexpr auto kLongestPush = std::chrono::milliseconds(200);
  Lock locked = lock();
  unlinking_ = true;
  state_changed_.wait_for(locked, kLongestPush, [this] { return !leaving_ || delivers_here(); });
}

void OutputQueue::end_unlinking() {
  {
    const Lock locked = lock();
    unlinking_ = false;
  }
  if (gst_pad_is_linked(source_pad_)) downstream_changed();
}

void OutputQueue::deliver(Entry entry, Lock& lock) {
  const bool wanted = !has_ended() && !entry.skipped;
  const unsigned changes = changes_;
  lock.unlock();
  const GstFlowReturn flow = reporter_.guard([&] {
    auto& job = static_cast<OutputJob&>(*entry.job);
    if (wanted && entry.failure) std::rethrow_exception(entry.failure);
    return wanted ? job.deliver() : (job.discard(), GST_FLOW_OK);
  });
  entry.job.reset();
  lock.lock();
  leaving_ = false;
  if (unlinking_) state_changed_.notify_all();
  if (!wanted || !entry.is_frame) return;
  was_linked_ |= flow == GST_FLOW_OK;
  flow_ = changes == changes_ || flow <= GST_FLOW_EOS ? std::min(flow, GST_FLOW_OK) : GST_FLOW_OK;
}

void OutputQueue::begin_segment() {
  const Lock locked = lock();
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void OutputQueue::downstream_changed() {
  const Lock locked = lock();
  ++changes_;
  if (flow_ >= GST_FLOW_EOS) flow_ = GST_FLOW_OK;
  state_changed_.notify_all();
  call_for_threads();
}

void OutputQueue::begin_flush() {
  const Lock locked = lock();
  set_flushing(true);
}

void OutputQueue::end_flush() {
  Lock locked = lock();
  Entries discarded = take_all(locked);
  ++changes_;
  locked.unlock();
  for (; !discarded.empty(); discarded.pop_front()) static_cast<OutputJob&>(*discarded.front().job).discard();
  start();
}

void OutputQueue::start() {
  const Lock locked = lock();
  set_flushing(false);
  was_linked_ = false;
  flow_ = GST_FLOW_OK;
}

void OutputQueue::stop() {
  Entries discarded_after_unlocking;
  Lock locked = lock();
  discarded_after_unlocking = JobQueue::stop(locked, [this] {
    return std::shared_ptr<void>(gst_object_ref(GST_PAD_PARENT(source_pad_)), UnrefObject{});
  });
  ++changes_;
}

}  // namespace cudaimage::plugin
