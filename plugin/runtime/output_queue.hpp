#pragma once

#include "engine/runtime/job_queue.hpp"
#include "plugin/runtime/reporter.hpp"

namespace cudaimage::plugin {

// An exception from a step becomes an element error when the job is delivered.
class OutputJob : public Job {
 public:
  // One of these two ends the job: one job at a time, in order, with no lock held.
  virtual GstFlowReturn deliver() = 0;
  virtual void discard() {}
};

// A codec's frames on their way to its source pad.
//
// Upstream sees what it would see of an element without threads. An application that has idled the source
// may unlink or stop what is downstream, so frames wait while that lasts, and "not linked" and "flushing"
// reach upstream only from a push made during its own call.
class OutputQueue final : public JobQueue {
 public:
  OutputQueue(GstPad* source_pad, Reporter& reporter) : source_pad_(source_pad), reporter_(reporter) {}
  OutputQueue(const OutputQueue&) = delete;
  OutputQueue& operator=(const OutputQueue&) = delete;
  ~OutputQueue() override { stop(); }

  // These are for the streaming thread. Each returns what upstream is to be told.
  //
  // Waits until fewer than `depth` frames are in flight. Only after GST_FLOW_OK may a frame be added.
  GstFlowReturn wait_for_room(size_t depth);
  GstFlowReturn add(std::unique_ptr<OutputJob> job, RunOn run_on);
  GstFlowReturn run_here(std::unique_ptr<OutputJob> job, Waiting waiting);  // nothing may be in flight
  GstFlowReturn drain();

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
  bool is_paused() const override { return flow_ == GST_FLOW_NOT_LINKED || flow_ == GST_FLOW_FLUSHING; }
  bool has_ended() const override { return flow_ <= GST_FLOW_EOS; }
  bool must_pause() override;
  void deliver(Entry entry, Lock& lock) override;
  GstFlowReturn answer() const { return flushing() ? GST_FLOW_FLUSHING : flow_; }

  GstPad* source_pad_;
  Reporter& reporter_;
  GstFlowReturn flow_ = GST_FLOW_OK;
  unsigned changes_ = 0;  // that outdate the answer to a push
  bool was_linked_ = false, unlinking_ = false;
  bool leaving_ = false;  // the job that is being pushed has passed wait_while_unlinked()
};

}  // namespace cudaimage::plugin
