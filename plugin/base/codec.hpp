#pragma once

#include <gst/video/video.h>

#include "plugin/base/element.hpp"
#include "plugin/runtime/output_queue.hpp"

namespace cudaimage::plugin {

struct UnrefCodecFrame {
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
};
struct UnrefCodecState {
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
};
using CodecFramePtr = std::unique_ptr<GstVideoCodecFrame, UnrefCodecFrame>;
using CodecStatePtr = std::unique_ptr<GstVideoCodecState, UnrefCodecState>;

// What the decoder, the encoder and cudatensor share: frames in flight and `async-depth`.
//
// The queue stands in front of the base class, which sees a frame only when its work is done, and caps and
// tags in their turn. So the base class has one frame at a time, and no two threads meet at its stream lock.
class Codec : public Element {
 public:
  static void init_class(GstElementClass* element_class);

  // Counts it, and posts a message and a warning.
  void report_bad_input(uint64_t index, GstClockTime timestamp, const std::string& cause, bool dropped);

 protected:
  static void add_idct_method(GstElementClass* element_class);

  explicit Codec(GstElement* element);

  // These run on the streaming thread. The first ends in submit(), for each frame. The second may replace
  // its event; one that it throws at is refused. The third runs when the base class is about to see an event
  // that waits for the frames before it.
  virtual GstFlowReturn receive(BufferPtr buffer) = 0;
  virtual void receive_event(EventPtr& event) = 0;
  virtual void after_drain(GstEvent* /*event*/) {}

  // Waits for room, and returns what upstream is to be told. A frame is submitted only after GST_FLOW_OK.
  bool has_room() { return queue_.in_flight() < depth(); }
  GstFlowReturn wait_for_room() { return queue_.wait_for_room(depth()); }
  GstFlowReturn submit(std::unique_ptr<OutputJob> job, RunOn run_on);
  // Whether submit() takes such a job all the way on the streaming thread, unless others are in flight.
  bool caller_works_alone(RunOn run_on);

  // For a job's deliver(): ends in the base class's handle_frame.
  GstFlowReturn pass_to_base(BufferPtr buffer);

  // The streaming thread's, always in time.
  const GstSegment& segment() const { return segment_; }

  // Sets the depth for such frames, where `async-depth` leaves the choice to us.
  void expect_frames_of(const Cost& cost);
  size_t depth() const;

  struct Latency {
    GstClockTime min, max;
  };
  Latency latency(int fps_numerator, int fps_denominator) const;

  void start() override;
  void stopping() override { queue_.set_flushing(true); }
  bool is_interrupted() override { return queue_.is_flushing(); }
  void unlinking(bool begins) override { begins ? queue_.begin_unlinking() : queue_.end_unlinking(); }
  // For the base class's `stop`, after which it resets what delivery uses.
  gboolean stop_delivery() {
    queue_.stop();
    return TRUE;
  }

  void add_stats(GstStructure* structure, const Stats& stats) const override;
  OutputQueue& queue() { return queue_; }

  // Whether an error has stopped the stream; valid in after_drain().
  bool failed() const { return drained_flow_ < GST_FLOW_EOS; }

 private:
  class EventJob;

  enum class IdctMethod { Slow, Fast, Float };
  struct Settings {
    int async_depth = 0;
    IdctMethod idct_method = IdctMethod::Slow;
  };

  GstFlowReturn chain(BufferPtr buffer);
  bool sink_event(EventPtr event);
  bool drain_for(GstEvent* event);
  bool pass_to_base(EventPtr event);
  GstStateChangeReturn change_base_state(GstStateChange transition) override;
  void reset_base_if_due();
  GstPadProbeReturn watch_downstream(GstPad* pad, GstPadProbeInfo* info);

  GstPad* sink_pad_;
  GstPadChainFunction base_chain_;
  GstPadEventFunction base_event_;
  GstPadQueryFunction base_query_;
  Guarded<Settings> settings_;
  std::atomic<int> automatic_depth_ = 1;
  GstSegment segment_{};
  GstFlowReturn drained_flow_ = GST_FLOW_OK;
  bool flow_reported_ = false;
  std::atomic<bool> base_reset_due_ = false;
  OutputQueue queue_{downstream().pad(), reporter()};
};

}  // namespace cudaimage::plugin
