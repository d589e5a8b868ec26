#include "plugin/runtime/work_queue.hpp"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace cudaimage::plugin {
namespace {

Turnstile::Turn take_turn(Job& job) {
  Device* device = job.enters();
  return device ? device->turnstile().enter() : Turnstile::Turn();
}

}  // namespace

// Each frame may bring a few events, such as new caps and tags. Room for one frame is an empty queue.
bool WorkQueue::has_room(size_t depth) const {
  constexpr size_t kMostJobsAFrame = 4;
  if (depth == 1) return count() == 0;
  const size_t events = std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.is_frame; });
  return count() - events < depth && count() < kMostJobsAFrame * depth;
}

void WorkQueue::wait_until_fewer_than(size_t depth, Lock& lock) {
  if (has_room(depth)) return;
  awaited_depth_ = depth;
  doubt_ended_.notify_one();
  call_for_threads();
  job_left_.wait(lock, [&] { return flushing_ || has_room(depth); });
  awaited_depth_ = 0;
}

GstFlowReturn WorkQueue::wait_for_room(size_t depth) {
  Lock lock(mutex_);
  wait_until_fewer_than(depth, lock);
  return flushing_ || ended() ? answer() : GST_FLOW_OK;
}

GstFlowReturn WorkQueue::add(std::unique_ptr<Job> job, RunOn run_on) {
  const bool is_frame = job->is_frame();
  Entry entry{std::move(job), run_on, is_frame};
  if (run_on == RunOn::Caller) {
    entry.state = State::Started;
    try {
      entry.job->start();
    } catch (const std::exception&) {
      entry.failure = std::current_exception();
    }
  }
  Lock lock(mutex_);
  if (is_frame) lone_frames_ = std::ranges::any_of(entries_, &Entry::is_frame) ? 0 : lone_frames_ + 1;
  entries_.push_back(std::move(entry));
  call_for_threads();
  if (is_frame && in_doubt()) wait_until_fewer_than(1, lock);
  return answer();
}

GstFlowReturn WorkQueue::run_here(std::unique_ptr<Job> job, Waiting waiting) {
  Lock lock(mutex_);
  entries_.push_back({std::move(job), RunOn::Deliverer, true});
  if (deliverer_ != std::thread::id()) {
    wait_until_fewer_than(1, lock);
    return answer();
  }
  awaited_depth_ = 1;
  deliver_all(lock, waiting);
  awaited_depth_ = 0;
  return answer();
}

GstFlowReturn WorkQueue::drain() {
  Lock lock(mutex_);
  wait_until_fewer_than(1, lock);
  return answer();
}

size_t WorkQueue::in_flight() {
  const Lock lock(mutex_);
  return count();
}

bool WorkQueue::is_flushing() {
  const Lock lock(mutex_);
  return flushing_;
}

bool WorkQueue::is_delivering_thread() {
  const Lock lock(mutex_);
  return delivers_here();
}

// At the start, a pad may be linked only in answer to its caps.
bool WorkQueue::notice_unlinking() {
  if (!was_linked_ || awaited_depth_ > 0 || ended()) return false;
  if (!unlinking_ && gst_pad_is_linked(source_pad_)) return false;
  flow_ = GST_FLOW_NOT_LINKED;
  return true;
}

void WorkQueue::wait_while_unlinked() {
  Lock lock(mutex_);
  doubt_ended_.wait(lock, [this] { return flushing_ || !delivers_here() || !notice_unlinking(); });
  leaving_ |= delivers_here();
}

// Only a push's return shows that it has reached the peer, and a paused sink keeps it from returning.
void WorkQueue::begin_unlinking() {
  constexpr auto kLongestPush = std::chrono::milliseconds(200);
  Lock lock(mutex_);
  unlinking_ = true;
  job_left_.wait_for(lock, kLongestPush, [this] { return !leaving_ || delivers_here(); });
}

void WorkQueue::end_unlinking() {
  {
    const Lock lock(mutex_);
    unlinking_ = false;
  }
  if (gst_pad_is_linked(source_pad_)) downstream_changed();
}

bool WorkQueue::can_deliver() const {
  if (flushing_ || entries_.empty() || (in_doubt() && awaited_depth_ == 0)) return false;
  const Entry& first = entries_.front();
  return first.run_on != RunOn::Worker || first.state == State::Finished;
}

WorkQueue::Entry* WorkQueue::next_new(RunOn run_on) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.state == State::New && entry.run_on == run_on; });
  return flushing_ || found == entries_.end() ? nullptr : &*found;
}

void WorkQueue::call_for_threads() {
  if (flushing_) return;
  size_t wanted = std::ranges::count_if(entries_, [](const Entry& entry) {
    return entry.state == State::New && entry.run_on == RunOn::Worker;
  });
  wanted += deliverer_ == std::thread::id() && can_deliver();
  for (size_t woken = 0; woken < std::min(wanted, idle_threads_); ++woken) work_added_.notify_one();
  for (; idle_threads_ < wanted; ++idle_threads_) threads_.emplace_back([this] { work(); });
}

void WorkQueue::work() {
  pthread_setname_np(pthread_self(), "cudaimage");
  Lock lock(mutex_);
  while (!stopping_) {
    if (deliverer_ == std::thread::id() && can_deliver()) {
      --idle_threads_;
      deliverer_ = std::this_thread::get_id();  // so that no other thread is woken for it
      call_for_threads();
      deliver_all(lock, Waiting::Eager);
      if (retired_ == std::this_thread::get_id()) {
        retired_ = {};
        call_for_threads();
        GstElement* element = GST_PAD_PARENT(source_pad_);
        lock.unlock();
        return gst_object_unref(element);
      }
    } else if (Entry* entry = next_new(RunOn::Worker)) {
      --idle_threads_;
      advance(*entry, State::Finished, lock, [](Job& job) {
        const Turnstile::Turn turn = take_turn(job);
        job.start();
        job.finish(Waiting::Thrifty);
      });
    } else {
      work_added_.wait(lock);
      continue;
    }
    ++idle_threads_;
  }
  --idle_threads_;
}

template <class Step>
void WorkQueue::advance(Entry& entry, State next, Lock& lock, Step step) {
  if (!entry.failure && !ended()) {
    entry.state = State::Working;
    ++working_;
    lock.unlock();
    try {
      step(*entry.job);
    } catch (const std::exception&) {
      entry.failure = std::current_exception();
    }
    lock.lock();
    if (--working_ == 0 && flushing_) job_left_.notify_all();
  } else if (!entry.failure && entry.is_frame) {
    entry.skipped = true;
  }
  entry.state = next;
}

// Somebody waits for it: upstream, or an application that sends a frame only when it has the last. Where
// frames have overlapped lately, the next is on its way.
bool WorkQueue::is_worth_spinning_for() const {
  return entries_.size() == 1 && (awaited_depth_ > 0 || lone_frames_ >= kLoneFramesForSpinning);
}

// Threads that waited for more streams, while they held some, could come to hold them all.
WorkQueue::Entry* WorkQueue::next_to_start() {
  Entry* entry = next_new(RunOn::Deliverer);
  if (!entry || entry == &entries_.front()) return entry;
  Device* device = entry->job->enters();
  return !device || device->has_lane_to_spare() ? entry : nullptr;
}

// The GPU is kept busy first. Only the first frame takes a turn: the others may have to wait for downstream.
void WorkQueue::deliver_all(Lock& lock, Waiting waiting) {
  deliverer_ = std::this_thread::get_id();
  std::optional<Backoff> backoff;
  Turnstile::Turn turn;
  while (retired_ != deliverer_ && can_deliver()) {
    if (Entry* entry = next_to_start()) {
      const bool is_first = entry == &entries_.front();
      advance(*entry, State::Started, lock, [&](Job& job) {
        if (is_first) turn = take_turn(job);
        job.start();
      });
    } else if (Entry& first = entries_.front(); first.state == State::Started) {
      if (!backoff) backoff.emplace(is_worth_spinning_for() ? waiting : Waiting::Thrifty);
      bool waits = false;
      advance(first, State::Finished, lock, [&](Job& job) {
        waits = !job.done();
        waits ? backoff->pause() : job.finish(waiting);
      });
      if (waits) first.state = State::Started;
    } else {
      backoff.reset();
      turn.reset();
      deliver_first(lock);
    }
  }
  deliverer_ = {};
  if (flushing_) job_left_.notify_all();
}

void WorkQueue::deliver_first(Lock& lock) {
  if (notice_unlinking()) return;
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  const bool wanted = !ended() && !entry.skipped;
  const unsigned changes = changes_;
  pushing_ = true;
  lock.unlock();
  const GstFlowReturn flow = reporter_.guard([&] {
    if (wanted && entry.failure) std::rethrow_exception(entry.failure);
    return wanted ? entry.job->deliver() : (entry.job->discard(), GST_FLOW_OK);
  });
  entry.job.reset();
  lock.lock();
  pushing_ = leaving_ = false;
  if (unlinking_) job_left_.notify_all();
  if (wanted && entry.is_frame) {
    was_linked_ |= flow == GST_FLOW_OK;
    flow_ = changes == changes_ || flow <= GST_FLOW_EOS ? std::min(flow, GST_FLOW_OK) : GST_FLOW_OK;
  }
  // Waking a thread costs both of them much, so a deep queue first makes room for two.
  if (awaited_depth_ > 0 && has_room(awaited_depth_ - awaited_depth_ / 8)) job_left_.notify_all();
}

void WorkQueue::begin_segment() {
  const Lock lock(mutex_);
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void WorkQueue::downstream_changed() {
  const Lock lock(mutex_);
  ++changes_;
  if (flow_ >= GST_FLOW_EOS) flow_ = GST_FLOW_OK;
  doubt_ended_.notify_one();
  call_for_threads();
}

void WorkQueue::begin_flush() {
  const Lock lock(mutex_);
  flushing_ = true;
  doubt_ended_.notify_one();
  job_left_.notify_all();
}

std::deque<WorkQueue::Entry> WorkQueue::take_all(Lock& lock) {
  flushing_ = true;
  doubt_ended_.notify_one();
  job_left_.notify_all();
  job_left_.wait(lock,
                 [this] { return working_ == 0 && (deliverer_ == std::thread::id() || delivers_here()); });
  ++changes_;
  return std::exchange(entries_, {});
}

void WorkQueue::end_flush() {
  Lock lock(mutex_);
  std::deque<Entry> discarded = take_all(lock);
  lock.unlock();
  for (; !discarded.empty(); discarded.pop_front()) discarded.front().job->discard();
  start();
}

void WorkQueue::start() {
  const Lock lock(mutex_);
  flushing_ = was_linked_ = false;
  flow_ = GST_FLOW_OK;
}

// A thread cannot wait for itself. It ends after its delivery, and keeps the element alive until then.
void WorkQueue::stop() {
  std::deque<Entry> discarded;
  Lock lock(mutex_);
  discarded = take_all(lock);
  stopping_ = true;
  work_added_.notify_all();
  std::vector<std::thread> threads = std::exchange(threads_, {});
  for (std::thread& thread : threads) {
    if (thread.get_id() != std::this_thread::get_id()) continue;
    retired_ = thread.get_id();
    gst_object_ref(GST_PAD_PARENT(source_pad_));
    thread.detach();
  }
  lock.unlock();
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }
  lock.lock();
  stopping_ = false;
}

}  // namespace cudaimage::plugin
