#pragma once

#include "engine/runtime/job_queue.hpp"
#include "plugin/runtime/reporter.hpp"

namespace cudaimage::plugin {

// An exception from a step becomes an element error when the job is delivered.
using OutputJob = Job<GstFlowReturn>;

// A codec's frames on their way to its source pad.
//
// Upstream sees what it would see of an element without threads. An application that has idled the source
// may unlink or stop what is downstream, so frames wait while that lasts, and "not linked" and "flushing"
// reach upstream only from a push made during its own call.
class OutputQueue final : public JobQueue<GstFlowReturn> {
 public:
  OutputQueue(GstPad* source_pad, Reporter& reporter) : source_pad_(source_pad), reporter_(reporter) {}
  ~OutputQueue() override { stop(); }

  // For a delivery's last moment before its push, which an unlinked pad would lose.
  void wait_while_unlinked();
  // Around the unlinking. The first lets a frame that is past that moment reach the peer.
  void begin_unlinking();
  void end_unlinking();

  // EOS and errors discard the jobs that follow, until a flush. EOS also ends with these two.
  void begin_segment();
  void downstream_changed();

  void end_flush();  // discards the jobs

  // Any thread may stop the queue, also from within a delivery.
  void start();
  void stop();

 private:
  GstFlowReturn answer() const override { return is_flushing() ? GST_FLOW_FLUSHING : flow_; }
  bool is_paused() const override { return flow_ == GST_FLOW_NOT_LINKED || flow_ == GST_FLOW_FLUSHING; }
  bool has_ended() const override { return flow_ <= GST_FLOW_EOS; }
  bool must_pause() override;
  void deliver(Entry entry, Lock& lock) override;

  GstPad* source_pad_;
  Reporter& reporter_;
  GstFlowReturn flow_ = GST_FLOW_OK;
  unsigned changes_ = 0;  // that outdate the answer to a push
  bool was_linked_ = false;
  std::atomic<bool> unlinking_ = false;
  bool leaving_ = false;  // the job that is being pushed has passed wait_while_unlinked()
};

}  // namespace cudaimage::plugin
