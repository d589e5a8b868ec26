#pragma once

#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include "plugin/base/element.hpp"

namespace cudaimage::plugin {

// One frame's work. A job that is discarded is destroyed without deliver().
class Job {
 public:
  virtual ~Job() = default;

  // Does the work and waits for it, beside other jobs, with the lane's context current. An exception
  // becomes an element error when it is this job's turn.
  virtual void run(Lane& lane) = 0;

  // Hands the result downstream: one job at a time, in order, with no lock held.
  virtual GstFlowReturn deliver() = 0;
};

// A codec's frames in flight. Threads and lanes are added only when all others are busy. Whichever thread
// finishes the oldest job delivers it, which spares a wake-up.
//
// The calls that wait must be made without the element's stream lock, since delivery takes it.
class WorkQueue {
 public:
  explicit WorkQueue(Element& owner) : owner_(owner) {}
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() { stop(); }

  // Never waits.
  void push(std::unique_ptr<Job> job);

  // Calls `push_job`. If nothing else is in flight, the job that it pushes is run and delivered here.
  void work_on_pushed(const std::function<void()>& push_job);

  // Runs a job on the calling thread, outside the order.
  void run_now(Job& job, bool source_idles = false);

  // Waits until fewer than `depth` jobs are in flight, or a flush begins.
  void wait_for_room(size_t depth);
  void drain() { wait_for_room(1); }

  // What downstream answered since the last call. EOS and errors stay, and discard the jobs that follow,
  // until a flush; EOS also until begin_segment().
  GstFlowReturn take_flow();
  void begin_segment();

  void begin_flush();
  void end_flush();  // waits for the jobs that had started

  // Discards the jobs, and frees the threads and lanes.
  void stop();

 private:
  struct Entry {
    std::unique_ptr<Job> job;
    bool finished = false;
    std::exception_ptr failure{};
  };

  bool discarding() const { return flushing_ || flow_ <= GST_FLOW_EOS; }
  size_t unstarted() const { return entries_.size() - started_; }
  void work();
  void run_next(std::unique_lock<std::mutex>& lock, bool source_idles);
  void deliver_finished(std::unique_lock<std::mutex>& lock);
  std::shared_ptr<Lane> borrow_lane();

  Element& owner_;
  std::mutex mutex_;
  std::condition_variable job_added_, job_left_;
  std::deque<Entry> entries_;  // oldest first, until delivered
  size_t started_ = 0;         // how many of them have a thread, or had one
  std::vector<std::thread> threads_;
  size_t idle_threads_ = 0;
  std::vector<std::shared_ptr<Lane>> idle_lanes_;
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool caller_works_ = false;
  bool delivering_ = false, flushing_ = false, stopping_ = false;
};

}  // namespace cudaimage::plugin
