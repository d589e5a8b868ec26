#pragma once

#include <deque>

#include "engine/runtime/shared_device.hpp"

namespace cudaimage {

// One frame's work, or an event that keeps its place among the frames.
class Job {
 public:
  struct Admission {
    SharedDevice* device = nullptr;  // none if the job brings nothing new to a GPU
    Cost cost{};
  };

  virtual ~Job() = default;

  virtual Admission admission() { return {}; }
  // Does the host's part, and queues the GPU's.
  virtual void start() {}
  // Whether finish() would not have to wait.
  virtual bool done() { return true; }
  virtual void finish(Waiting /*waiting*/) {}
  virtual bool is_frame() const { return true; }
};

// Whose thread starts a job.
enum class RunOn {
  Caller,     // the one that adds it
  Deliverer,  // between two deliveries
  Worker,     // a thread of its own, which also finishes it: for jobs that keep the host busy
};

// Runs one producer's jobs side by side, and delivers them in order. One thread waits for the GPU and
// delivers. A subclass says what a delivery is. Its hooks, and the functions that take a Lock, have the queue
// locked.
class JobQueue {
 public:
  JobQueue() = default;
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;
  virtual ~JobQueue() = default;  // a subclass's calls stop()

  size_t in_flight();  // frames and events
  bool is_flushing();
  bool is_delivering_thread();

 protected:
  using Lock = std::unique_lock<std::mutex>;
  enum class State { New, Working, Started, Finished };

  struct Entry {
    std::unique_ptr<Job> job;
    RunOn run_on;
    bool is_frame;
    State state = State::New;
    std::exception_ptr failure{};
    bool skipped = false;  // the consumer had ended when it was to run
  };
  using Entries = std::deque<Entry>;

  // While paused, jobs are delivered only if the producer waits for them. After the end, they are not run.
  virtual bool is_paused() const = 0;
  virtual bool has_ended() const = 0;
  virtual bool must_pause() = 0;                      // asked before each delivery
  virtual void deliver(Entry entry, Lock& lock) = 0;  // it unlocks meanwhile

  Lock lock() { return Lock(mutex_); }

  // For the producer. The second comes unlocked, and returns locked.
  void wait_until_fewer_than(size_t depth, Lock& lock);
  Lock add(std::unique_ptr<Job> job, RunOn run_on);
  void run_here(std::unique_ptr<Job> job, Waiting waiting, Lock& lock);  // all the way, on this thread

  void call_for_threads();
  void set_flushing(bool flushing);
  Entries take_all(Lock& lock);  // begins a flush
  // The same, and waits for the threads. From within a delivery on one of them, that thread keeps what
  // keep_alive() gives until it is over.
  Entries stop(Lock& lock, const std::function<std::shared_ptr<void>()>& keep_alive);

  bool flushing() const { return flushing_; }
  bool producer_waits() const { return awaited_depth_ > 0; }
  bool delivers_here() const { return deliverer_ == std::this_thread::get_id(); }

  std::condition_variable state_changed_;  // the producer has begun to wait, or a flush has begun

 private:
  static constexpr uint64_t kLoneFramesForSpinning = 8;

  size_t count() const { return entries_.size() + (delivering_ && !delivers_here()); }
  bool has_room(size_t depth) const;
  bool can_deliver() const;
  bool has_deliverer() const { return deliverer_ != std::thread::id(); }
  Entry* next_new(RunOn run_on);
  Entry* next_to_start();
  void work();
  template <class Step>
  void advance(Entry& entry, State next, Lock& lock, Step step);
  void deliver_all(Lock& lock, Waiting waiting);
  void deliver_first(Lock& lock);

  std::mutex mutex_;
  std::condition_variable job_left_;
  Entries entries_;                        // oldest first
  size_t threads_ = 0, idle_threads_ = 0;  // that have been called
  size_t working_ = 0;
  std::thread::id deliverer_;
  bool delivers_for_producer_ = false, delivering_ = false, flushing_ = false;
  size_t awaited_depth_ = 0;                       // the producer waits for fewer frames than this
  uint64_t lone_frames_ = kLoneFramesForSpinning;  // in a row, that found the queue empty
  std::shared_ptr<void> kept_alive_;
};

}  // namespace cudaimage
