#pragma once

#include <gst/video/video.h>

#include <optional>

#include "plugin/runtime/work_queue.hpp"

namespace cudaimage::plugin {

struct UnrefCodecFrame {
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
};
struct UnrefCodecState {
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
};
using CodecFramePtr = std::unique_ptr<GstVideoCodecFrame, UnrefCodecFrame>;
using CodecStatePtr = std::unique_ptr<GstVideoCodecState, UnrefCodecState>;

// What the decoder and the encoder share: frames in flight, `async-depth` and `idct-method`.
//
// It stands in front of the sink pad's functions, because the base classes call their subclass with the
// stream lock held, and delivery needs that lock. So handle_frame only pushes a job. Room for it has been
// waited for, and the queue is drained before every serialized event and query.
class Codec : public Element {
 public:
  static void init_class(GstElementClass* element_class);

 protected:
  explicit Codec(GstElement* element);

  // By default the buffer goes straight to submit().
  virtual GstFlowReturn receive(BufferPtr buffer) { return submit(std::move(buffer)); }

  // Waits for room, gives one frame's buffer to the base class, and returns downstream's latest answer.
  GstFlowReturn submit(BufferPtr buffer);

  // For serialized events: the first runs before the queue is drained, the second after, and both
  // before the base class sees the event.
  virtual void before_drain(GstEvent* /*event*/) {}
  virtual void after_drain(GstEvent* /*event*/) {}

  // Sets the depth for frames of this size, where `async-depth` leaves the choice to us.
  void expect_frames_of(int width, int height);

  struct Latency {
    GstClockTime min, max;
  };
  Latency latency(int fps_numerator, int fps_denominator) const;

  // For the base class's `stop`, after which it resets what delivery uses.
  gboolean stop_delivery() {
    queue_.stop();
    return TRUE;
  }

  void add_stats(GstStructure* structure, const Stats& stats) const override;
  WorkQueue& queue() { return queue_; }

  // Whether an error has stopped the stream; valid in after_drain().
  bool failed() const { return drained_flow_ < GST_FLOW_EOS; }

 private:
  enum class IdctMethod { Slow, Fast, Float };
  struct Settings {
    int async_depth = 0;
    IdctMethod idct_method = IdctMethod::Slow;
  };

  size_t depth() const;
  bool sink_event(GstEvent* event);

  GstPad* sink_pad_;
  GstPadChainFunction base_chain_;
  GstPadEventFunction base_event_;
  GstPadQueryFunction base_query_;
  Guarded<Settings> settings_;
  std::atomic<int> automatic_depth_ = 1;
  GstFlowReturn drained_flow_ = GST_FLOW_OK;
  bool flow_reported_ = false;
  std::optional<gint64> submitted_at_;
  WorkQueue queue_{*this};
};

}  // namespace cudaimage::plugin
