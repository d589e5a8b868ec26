#include "engine/runtime/job_queue.hpp"

#include <algorithm>
#include <utility>

#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage {
namespace {

Scheduler::Ticket admit(Job& job) {
  const auto [device, cost] = job.admission();
  return device ? device->admit(cost) : nullptr;
}

}  // namespace

size_t JobQueue::in_flight() {
  const Lock locked = lock();
  return count();
}

bool JobQueue::is_flushing() {
  const Lock locked = lock();
  return flushing_;
}

bool JobQueue::is_delivering_thread() {
  const Lock locked = lock();
  return delivers_here();
}

// Each frame may bring a few events, such as new caps and tags. Room for one frame is an empty queue.
bool JobQueue::has_room(size_t depth) const {
  constexpr size_t kMostJobsAFrame = 4;
  if (depth == 1) return count() == 0;
  const size_t events = std::ranges::count(entries_, false, &Entry::is_frame);
  return count() - events < depth && count() < kMostJobsAFrame * depth;
}

void JobQueue::wait_until_fewer_than(size_t depth, Lock& lock) {
  if (has_room(depth)) return;
  awaited_depth_ = depth;
  state_changed_.notify_all();
  call_for_threads();
  job_left_.wait(lock, [&] { return flushing_ || has_room(depth); });
  awaited_depth_ = 0;
}

JobQueue::Lock JobQueue::add(std::unique_ptr<Job> job, RunOn run_on) {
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
  Lock locked = lock();
  if (is_frame) lone_frames_ = std::ranges::any_of(entries_, &Entry::is_frame) ? 0 : lone_frames_ + 1;
  entries_.push_back(std::move(entry));
  call_for_threads();
  if (is_frame && is_paused()) wait_until_fewer_than(1, locked);
  return locked;
}

void JobQueue::run_here(std::unique_ptr<Job> job, Waiting waiting, Lock& lock) {
  entries_.push_back({std::move(job), RunOn::Deliverer, true});
  if (has_deliverer()) return wait_until_fewer_than(1, lock);
  awaited_depth_ = 1;
  delivers_for_producer_ = true;
  deliver_all(lock, waiting);
  delivers_for_producer_ = false;
  awaited_depth_ = 0;
}

bool JobQueue::can_deliver() const {
  if (flushing_ || entries_.empty() || (is_paused() && !producer_waits())) return false;
  return entries_.front().run_on != RunOn::Worker || entries_.front().state == State::Finished;
}

JobQueue::Entry* JobQueue::next_new(RunOn run_on) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.state == State::New && entry.run_on == run_on; });
  return flushing_ || found == entries_.end() ? nullptr : &*found;
}

void JobQueue::call_for_threads() {
  if (flushing_) return;
  size_t wanted = std::ranges::count_if(entries_, [](const Entry& entry) {
    return entry.state == State::New && entry.run_on == RunOn::Worker;
  });
  wanted += !has_deliverer() && can_deliver();
  for (; idle_threads_ < wanted; ++idle_threads_, ++threads_) run_async([this] { work(); });
}

void JobQueue::work() {
  std::shared_ptr<void> released_after_unlocking;
  Lock locked = lock();
  for (--idle_threads_;;) {
    if (!has_deliverer() && can_deliver()) {
      deliver_all(locked, Waiting::Eager);
      if (kept_alive_) released_after_unlocking = std::move(kept_alive_);
    } else if (Entry* entry = next_new(RunOn::Worker)) {
      advance(*entry, State::Finished, locked, [](Job& job) {
        const Scheduler::Ticket ticket = admit(job);
        job.start();
        job.finish(Waiting::Thrifty);
      });
    } else {
      break;
    }
  }
  --threads_;
  if (flushing_) job_left_.notify_all();
}

template <class Step>
void JobQueue::advance(Entry& entry, State next, Lock& lock, Step step) {
  if (!entry.failure && !has_ended()) {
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

// Threads that waited for more streams, while they held some, could come to hold them all.
JobQueue::Entry* JobQueue::next_to_start() {
  Entry* entry = next_new(RunOn::Deliverer);
  if (!entry || entry == &entries_.front()) return entry;
  SharedDevice* device = entry->job->admission().device;
  return !device || device->has_room_to_spare() ? entry : nullptr;
}

// The GPU is kept busy first. Only the first job holds a ticket: the others may have to wait for the
// consumer.
void JobQueue::deliver_all(Lock& lock, Waiting waiting) {
  deliverer_ = std::this_thread::get_id();
  call_for_threads();
  std::optional<Backoff> backoff;
  Scheduler::Ticket ticket;
  while (can_deliver()) {
    if (Entry* entry = next_to_start()) {
      const bool is_first = entry == &entries_.front();
      advance(*entry, State::Started, lock, [&](Job& job) {
        if (is_first) ticket = admit(job);
        job.start();
      });
    } else if (Entry& first = entries_.front(); first.state == State::Started) {
      // It spins only for a job that somebody awaits. Where jobs have overlapped lately, the next is on its
      // way.
      const bool is_awaited =
          entries_.size() == 1 && (producer_waits() || lone_frames_ >= kLoneFramesForSpinning);
      if (!backoff) backoff.emplace(is_awaited ? waiting : Waiting::Thrifty);
      bool waits = false;
      advance(first, State::Finished, lock, [&](Job& job) {
        waits = !job.done();
        waits ? backoff->pause() : job.finish(waiting);
      });
      if (waits) first.state = State::Started;
    } else {
      backoff.reset();
      ticket.reset();
      if (!must_pause()) deliver_first(lock);
    }
  }
  deliverer_ = {};
  if (flushing_) job_left_.notify_all();
}

void JobQueue::deliver_first(Lock& lock) {
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  delivering_ = true;
  deliver(std::move(entry), lock);
  delivering_ = false;
  // Waking a thread costs both of them much, so a deep queue first makes room for two.
  if (producer_waits() && has_room(awaited_depth_ - awaited_depth_ / 8)) job_left_.notify_all();
}

void JobQueue::set_flushing(bool flushing) {
  flushing_ = flushing;
  state_changed_.notify_all();
  job_left_.notify_all();
}

JobQueue::Entries JobQueue::take_all(Lock& lock) {
  set_flushing(true);
  job_left_.wait(lock, [this] { return working_ == 0 && (!has_deliverer() || delivers_here()); });
  return std::exchange(entries_, {});
}

JobQueue::Entries JobQueue::stop(Lock& lock, const std::function<std::shared_ptr<void>()>& keep_alive) {
  Entries taken = take_all(lock);
  const bool is_our_thread = delivers_here() && !delivers_for_producer_;
  if (is_our_thread) kept_alive_ = keep_alive();
  job_left_.wait(lock, [&] { return threads_ == size_t{is_our_thread}; });
  return taken;
}

}  // namespace cudaimage
