#pragma once

#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include "kernels/runtime/fence.hpp"
#include "plugin/runtime/device.hpp"
#include "plugin/runtime/reporter.hpp"

namespace cudaimage::plugin {

// One frame's work, or an event that keeps its place among the frames. An exception from a step becomes an
// element error when it is the job's turn.
class Job {
 public:
  virtual ~Job() = default;

  // The GPU at which the job waits for its turn, if it brings a new frame there and is brief.
  virtual Device* enters() { return nullptr; }

  // Does the host's part, and queues the GPU's.
  virtual void start() {}
  // Whether finish() would not have to wait.
  virtual bool done() { return true; }
  virtual void finish(Waiting /*waiting*/) {}

  // One of these two ends the job: one job at a time, in order, with no lock held.
  virtual GstFlowReturn deliver() = 0;
  virtual void discard() {}

  virtual bool is_frame() const { return true; }
};

// Whose thread starts a job.
enum class RunOn {
  Caller,     // the one that submits it
  Deliverer,  // between two deliveries
  Worker,     // a thread of its own, which also finishes it: for jobs that keep the host busy
};

// A codec's frames in flight. One thread waits for the GPU and delivers; others are added only for jobs that
// need a Worker.
//
// Upstream sees what it would see of an element without threads. An application that has idled the source
// may unlink or stop what is downstream, so frames wait while that lasts, and "not linked" and "flushing"
// reach upstream only from a push made during its own call.
class WorkQueue {
 public:
  WorkQueue(GstPad* source_pad, Reporter& reporter) : source_pad_(source_pad), reporter_(reporter) {}
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() { stop(); }

  // These are for the streaming thread. Each returns what upstream is to be told.
  //
  // Waits until fewer than `depth` frames are in flight. Only after GST_FLOW_OK may a frame be added.
  GstFlowReturn wait_for_room(size_t depth);
  GstFlowReturn add(std::unique_ptr<Job> job, RunOn run_on);
  // Takes the job all the way on this thread. Nothing may be in flight.
  GstFlowReturn run_here(std::unique_ptr<Job> job, Waiting waiting);
  GstFlowReturn drain();

  size_t in_flight();  // frames and events
  bool is_flushing();
  bool is_delivering_thread();

  // For a delivery's last moment before its push, which an unlinked pad would lose.
  void wait_while_unlinked();
  // Around the unlinking. The first lets a frame that is past that moment reach the peer.
  void begin_unlinking();
  void end_unlinking();

  // EOS and errors discard the jobs that follow, until a flush. EOS also ends with these two.
  void begin_segment();
  void downstream_changed();

  void begin_flush();
  void end_flush();  // discards the jobs

  // Any thread may stop the queue, also from within a delivery.
  void start();
  void stop();

 private:
  enum class State { New, Working, Started, Finished };
  struct Entry {
    std::unique_ptr<Job> job;
    RunOn run_on;
    bool is_frame;
    State state = State::New;
    std::exception_ptr failure{};
    bool skipped = false;  // the stream had ended when its turn came
  };
  using Lock = std::unique_lock<std::mutex>;
  static constexpr uint64_t kLoneFramesForSpinning = 8;

  bool ended() const { return flow_ <= GST_FLOW_EOS; }
  bool in_doubt() const { return flow_ == GST_FLOW_NOT_LINKED || flow_ == GST_FLOW_FLUSHING; }
  bool delivers_here() const { return deliverer_ == std::this_thread::get_id(); }
  size_t count() const { return entries_.size() + (pushing_ && !delivers_here()); }
  bool has_room(size_t depth) const;
  GstFlowReturn answer() const { return flushing_ ? GST_FLOW_FLUSHING : flow_; }
  bool can_deliver() const;
  bool is_worth_spinning_for() const;
  bool notice_unlinking();
  Entry* next_new(RunOn run_on);
  Entry* next_to_start();

  void wait_until_fewer_than(size_t depth, Lock& lock);
  void call_for_threads();
  void work();
  template <class Step>
  void advance(Entry& entry, State next, Lock& lock, Step step);
  void deliver_all(Lock& lock, Waiting waiting);
  void deliver_first(Lock& lock);
  std::deque<Entry> take_all(Lock& lock);

  GstPad* source_pad_;
  Reporter& reporter_;
  std::mutex mutex_;
  std::condition_variable work_added_, job_left_, doubt_ended_;
  std::deque<Entry> entries_;  // oldest first
  std::vector<std::thread> threads_;
  size_t idle_threads_ = 0, working_ = 0;
  std::thread::id deliverer_, retired_;
  bool pushing_ = false;  // a job that has left the entries
  GstFlowReturn flow_ = GST_FLOW_OK;
  unsigned changes_ = 0;  // that outdate the answer to a push
  bool was_linked_ = false, unlinking_ = false;
  bool leaving_ = false;      // the job that is being pushed has passed wait_while_unlinked()
  size_t awaited_depth_ = 0;  // upstream waits for fewer frames than this; 0 if it does not
  uint64_t lone_frames_ = kLoneFramesForSpinning;  // in a row, that found the queue empty
  bool flushing_ = false, stopping_ = false;
};

}  // namespace cudaimage::plugin
