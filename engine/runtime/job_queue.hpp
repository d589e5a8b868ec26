#pragma once

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/runtime/scheduler.hpp"
#include "kernels/runtime/fence.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage {

// One frame's work, or an event that keeps its place among the frames.
template <class Answer>
class Job {
 public:
  virtual ~Job() = default;

  virtual bool is_frame() const { return true; }
  virtual bool may_start_early() { return true; }        // before the jobs in front of it are delivered
  virtual Scheduler::Ticket admit() { return nullptr; }  // if it brings something new to a GPU
  virtual void start() {}                                // does the host's part, and queues the GPU's
  virtual bool done() { return true; }                   // whether finish() would not have to wait
  virtual void finish(Waiting /*waiting*/) {}

  // One of these two ends the job: one job at a time, in order, with no lock held.
  virtual Answer deliver() = 0;
  virtual void discard() {}
};

// Whose thread starts a job.
enum class RunOn {
  Caller,     // the one that adds it
  Deliverer,  // between two deliveries
  Worker,     // a thread of its own, which also finishes it: for jobs that keep the host busy
};

// Runs one producer's jobs side by side, and delivers them in order. One thread waits for the GPU and
// delivers. A subclass stands for the consumer, and gives the producer an Answer. Answer{} means "go on".
template <class Answer>
class JobQueue {
 public:
  virtual ~JobQueue() = default;  // a subclass's calls take_all()

  // Waits until fewer than `depth` frames are in flight. Only after "go on" may a frame be added.
  Answer wait_for_room(size_t depth) {
    Lock lock(mutex_);
    wait_until_fewer_than(depth, lock);
    return flushing_ || has_ended() ? answer() : Answer{};
  }

  Answer add(std::unique_ptr<Job<Answer>> job, RunOn run_on) {
    const bool is_frame = job->is_frame();
    Entry entry{std::move(job), run_on, is_frame};
    if (run_on == RunOn::Caller)
      entry.state = entry.attempt([](auto& own) { return own.start(), State::Started; });
    Lock lock(mutex_);
    if (is_frame) lone_frames_ = std::ranges::any_of(entries_, &Entry::is_frame) ? 0 : lone_frames_ + 1;
    entries_.push_back(std::move(entry));
    call_for_threads();
    if (is_frame && is_paused()) wait_until_fewer_than(1, lock);
    return answer();
  }

  // Takes the job all the way on this thread. Nothing may be in flight.
  Answer run_here(std::unique_ptr<Job<Answer>> job, Waiting waiting) {
    Lock lock(mutex_);
    entries_.push_back({std::move(job), RunOn::Deliverer, true});
    awaited_depth_ = 1;
    ++threads_;
    if (needs_deliverer()) deliver_all(lock, waiting);
    awaited_depth_ = 0;
    note_thread_gone();
    return answer();
  }

  Answer drain() {
    Lock lock(mutex_);
    wait_until_fewer_than(1, lock);
    return answer();
  }

  size_t in_flight() {  // frames and events
    const Lock lock(mutex_);
    return count();
  }

  void set_flushing(bool flushing) {
    const Lock lock(mutex_);
    flushing_ = flushing;
    changed_.notify_all();
  }

  bool is_flushing() const { return flushing_; }  // long work keeps asking, so it takes no lock
  bool delivers_here() const { return deliverer_.load() == std::this_thread::get_id(); }

 protected:
  using Lock = std::unique_lock<std::mutex>;
  enum class State { New, Started, Finished, Skipped };  // the last if the consumer had ended

  struct Entry {
    std::unique_ptr<Job<Answer>> job;
    RunOn run_on;
    bool is_frame;
    State state = State::New;
    std::exception_ptr failure{};

    State attempt(const auto& step) {
      try {
        return step(*job);
      } catch (const std::exception&) {
        failure = std::current_exception();
        return State::Finished;
      }
    }
  };

  // The consumer. These and all below are called with the queue locked.
  virtual Answer answer() const = 0;
  virtual bool is_paused() const = 0;  // jobs are delivered only if the producer waits for them
  virtual bool has_ended() const = 0;  // jobs are not run
  virtual bool must_pause() = 0;       // asked before each delivery
  virtual void deliver(Entry entry, Lock& lock) = 0;  // it unlocks meanwhile

  bool producer_waits() const { return awaited_depth_ > 0; }

  void call_for_threads() {
    if (flushing_) return;
    const size_t wanted = std::ranges::count_if(entries_, is_new_for(RunOn::Worker)) + needs_deliverer();
    for (size_t woken = 0; woken < std::min(wanted, idle_threads_); ++woken) called_.notify_one();
    for (; idle_threads_ < wanted; ++idle_threads_, ++threads_) run_async([this] { serve(); });
  }

  // Begins a flush, and waits for the other threads.
  std::deque<Entry> take_all(Lock& lock) {
    flushing_ = true;
    changed_.notify_all();
    called_.notify_all();
    changed_.wait(lock, [this] { return threads_ == size_t{delivers_here()}; });
    return std::exchange(entries_, {});
  }

  std::mutex mutex_;
  std::condition_variable changed_, called_;  // the second is for idle threads
  std::shared_ptr<void> kept_by_deliverer_;  // until it has left the queue, which a delivery may have stopped

 private:
  static constexpr uint64_t kLoneFramesForSpinning = 8;

  static auto is_new_for(RunOn run_on) {
    return [run_on](const Entry& entry) { return entry.state == State::New && entry.run_on == run_on; };
  }

  Entry* next_new(RunOn run_on) {
    const auto found = std::ranges::find_if(entries_, is_new_for(run_on));
    return flushing_ || found == entries_.end() ? nullptr : &*found;
  }

  size_t count() const { return entries_.size() + (delivering_ && !delivers_here()); }
  bool needs_deliverer() const { return deliverer_.load() == std::thread::id() && can_deliver(); }

  bool can_deliver() const {
    if (flushing_ || entries_.empty() || (is_paused() && !producer_waits())) return false;
    return entries_.front().run_on != RunOn::Worker || entries_.front().state >= State::Finished;
  }

  // Each frame may bring a few events, such as new caps and tags. Room for one frame is an empty queue.
  bool has_room(size_t depth) const {
    constexpr size_t kMostJobsAFrame = 4;
    if (depth == 1) return count() == 0;
    const size_t events = std::ranges::count(entries_, false, &Entry::is_frame);
    return count() - events < depth && count() < kMostJobsAFrame * depth;
  }

  void wait_until_fewer_than(size_t depth, Lock& lock) {
    if (has_room(depth)) return;
    awaited_depth_ = depth;
    changed_.notify_all();
    call_for_threads();
    changed_.wait(lock, [&] { return flushing_ || has_room(depth); });
    awaited_depth_ = 0;
  }

  // Runs a step of a job unlocked. The step returns the job's next state.
  void advance(Entry& entry, Lock& lock, const auto& step) {
    entry.state = has_ended() ? State::Skipped : State::Started;
    if (has_ended()) return;
    lock.unlock();
    const State next = entry.attempt(step);
    lock.lock();
    entry.state = next;
  }

  void note_thread_gone() {
    --threads_;
    if (flushing_) changed_.notify_all();
  }

  // The thread stays for the next frame. After a stall, hundreds of queues would else each start one.
  void serve() {
    std::shared_ptr<void> kept;  // until the queue is unlocked
    Lock lock(mutex_);
    const auto is_called = [this] { return flushing_ || needs_deliverer() || next_new(RunOn::Worker); };
    while (!kept && called_.wait_for(lock, std::chrono::seconds(1), is_called) && !flushing_) {
      --idle_threads_;
      if (needs_deliverer()) {
        kept = deliver_all(lock, Waiting::Eager);
      } else {
        advance(*next_new(RunOn::Worker), lock, [](Job<Answer>& job) {
          const Scheduler::Ticket ticket = job.admit();
          job.start();
          job.finish(Waiting::Thrifty);
          return State::Finished;
        });
      }
      ++idle_threads_;
    }
    --idle_threads_;
    note_thread_gone();
  }

  // The GPU is kept busy first. Only the first job holds a ticket: the others may have to wait for the
  // consumer. Returns what the thread is to keep.
  std::shared_ptr<void> deliver_all(Lock& lock, Waiting waiting) {
    deliverer_ = std::this_thread::get_id();
    call_for_threads();
    std::optional<Backoff> backoff;
    Scheduler::Ticket ticket;
    while (can_deliver()) {
      Entry &first = entries_.front(), *next = next_new(RunOn::Deliverer);
      if (next && (next == &first || next->job->may_start_early())) {
        advance(*next, lock, [&](Job<Answer>& job) {
          if (next == &first) ticket = job.admit();
          job.start();
          return State::Started;
        });
      } else if (first.state == State::Started) {
        // It spins only for a job that somebody awaits. Where jobs have overlapped lately, the next is on its
        // way.
        const bool is_awaited =
            entries_.size() == 1 && (producer_waits() || lone_frames_ >= kLoneFramesForSpinning);
        if (!backoff) backoff.emplace(is_awaited ? waiting : Waiting::Thrifty);
        advance(first, lock, [&](Job<Answer>& job) {
          const bool is_done = job.done();
          is_done ? job.finish(waiting) : backoff->pause();
          return is_done ? State::Finished : State::Started;
        });
      } else {
        backoff.reset();
        ticket.reset();
        if (!must_pause()) deliver_first(lock);
      }
    }
    deliverer_ = std::thread::id();
    return std::move(kept_by_deliverer_);
  }

  void deliver_first(Lock& lock) {
    Entry entry = std::move(entries_.front());
    entries_.pop_front();
    delivering_ = true;
    deliver(std::move(entry), lock);
    delivering_ = false;
    // Waking a thread costs both of them much, so a deep queue first makes room for two.
    if (producer_waits() && has_room(awaited_depth_ - awaited_depth_ / 8)) changed_.notify_all();
  }

  std::deque<Entry> entries_;              // oldest first
  size_t threads_ = 0, idle_threads_ = 0;  // the first include the second
  std::atomic<std::thread::id> deliverer_;
  std::atomic<bool> flushing_ = false;
  bool delivering_ = false;
  size_t awaited_depth_ = 0;                       // the producer waits for fewer frames than this
  uint64_t lone_frames_ = kLoneFramesForSpinning;  // in a row, that found the queue empty
};

}  // namespace cudaimage
