#include "plugin/runtime/output_queue.hpp"

namespace cudaimage::plugin {

// At the start, a pad may be linked only in answer to its caps.
bool OutputQueue::must_pause() {
  if (!was_linked_ || producer_waits() || has_ended()) return false;
  if (!unlinking_ && gst_pad_is_linked(source_pad_)) return false;
  flow_ = GST_FLOW_NOT_LINKED;
  return true;
}

void OutputQueue::wait_while_unlinked() {
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return is_flushing() || !delivers_here() || !must_pause(); });
  leaving_ |= delivers_here();
}

// Only a push's return shows that it has reached the peer, and a paused sink keeps it from returning.
void OutputQueue::begin_unlinking() {
  constexpr auto kLongestPush = std::chrono::milliseconds(200);
  Lock lock(mutex_);
  unlinking_ = true;
  changed_.wait_for(lock, kLongestPush, [this] { return !leaving_ || delivers_here(); });
}

void OutputQueue::end_unlinking() {
  unlinking_ = false;
  if (gst_pad_is_linked(source_pad_)) downstream_changed();
}

void OutputQueue::deliver(Entry entry, Lock& lock) {
  const bool wanted = !has_ended() && (entry.state != State::Skipped || !entry.is_frame);
  const unsigned changes = changes_;
  lock.unlock();
  const GstFlowReturn flow = reporter_.guard([&] {
    if (wanted && entry.failure) std::rethrow_exception(entry.failure);
    return wanted ? entry.job->deliver() : (entry.job->discard(), GST_FLOW_OK);
  });
  entry.job.reset();
  lock.lock();
  leaving_ = false;
  if (unlinking_) changed_.notify_all();
  if (!wanted || !entry.is_frame) return;
  was_linked_ |= flow == GST_FLOW_OK;
  flow_ = changes == changes_ || flow <= GST_FLOW_EOS ? std::min(flow, GST_FLOW_OK) : GST_FLOW_OK;
}

void OutputQueue::begin_segment() {
  const Lock lock(mutex_);
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void OutputQueue::downstream_changed() {
  const Lock lock(mutex_);
  ++changes_;
  if (flow_ >= GST_FLOW_EOS) flow_ = GST_FLOW_OK;
  changed_.notify_all();
  call_for_threads();
}

void OutputQueue::end_flush() {
  Lock lock(mutex_);
  std::deque<Entry> discarded = take_all(lock);
  lock.unlock();
  for (; !discarded.empty(); discarded.pop_front()) discarded.front().job->discard();
  start();
}

void OutputQueue::start() {
  set_flushing(false);
  const Lock lock(mutex_);
  ++changes_;
  was_linked_ = false;
  flow_ = GST_FLOW_OK;
}

void OutputQueue::stop() {
  std::deque<Entry> discarded_after_unlocking;
  Lock lock(mutex_);
  discarded_after_unlocking = take_all(lock);
  if (delivers_here()) kept_by_deliverer_ = {gst_object_ref(GST_PAD_PARENT(source_pad_)), UnrefObject{}};
}

}  // namespace cudaimage::plugin
