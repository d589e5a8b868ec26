#pragma once

#include <gst/video/gstvideodecoder.h>

#include "plugin/base/codec.hpp"
#include "plugin/base/splitter.hpp"
#include "plugin/elements/jpegdec/colors.hpp"
#include "plugin/elements/jpegdec/fault_log.hpp"
#include "plugin/elements/jpegdec/orientation_tags.hpp"
#include "plugin/elements/jpegdec/output_planner.hpp"
#include "plugin/elements/jpegdec/pacer.hpp"
#include "plugin/elements/jpegdec/suspicion.hpp"
#include "plugin/elements/jpegdec/timing.hpp"
#include "plugin/gst/offered_memory.hpp"

namespace cudaimage::plugin {

// gst-launch-1.0 filesrc location=photo.jpg ! cudajpegdec ! imagefreeze ! autovideosink
//
// The streaming thread splits the input and plans each frame's output; the
// caps change at delivery, so frames of different sizes can be in flight together.
class Decoder final : public Codec {
 public:
  static constexpr ElementDescription kDescription = {"cudajpegdec",
                                                      "GstCudaJpegDec",
                                                      "CUDA JPEG decoder",
                                                      "Codec/Decoder/Image/Video/Hardware",
                                                      "Decodes JPEG pictures and MJPEG streams",
                                                      GST_RANK_MARGINAL};

  explicit Decoder(GstElement* element);
  static GType parent_type() { return GST_TYPE_VIDEO_DECODER; }
  static void init_class(GstElementClass* element_class);

 private:
  class FrameJob;

  struct Settings {
    bool auto_orient = false;
    bool placeholders = false;
    bool trust_colorimetry = false;
    bool to_srgb = false;
    bool scale_samples = true;
    uint64_t max_pixels = kDefaultMaxPixels;
    Fraction max_rate{0, 1};
  };

  // One frame for the base class, with what is to be done about it.
  struct Task {
    CodedFrame coded;
    std::optional<FrameShape> shape{};  // none if nothing is put out
    Orientation turn = Orientation::Upright;
    bool report_fault = true;
    std::optional<Orientation> upstream_orientation{};
    bool scale_samples = true;
    bool is_live = false;
  };

  // A finished frame. It rides on its stamp, since in reverse playback the base class holds buffers back.
  struct Result {
    std::shared_ptr<const OutputPlan> plan;  // none if nothing is put out
    BufferPtr buffer;
    GstClockTime timestamp;
    std::optional<OrientationTags::Frame> orientation{};
  };

  static void attach_result(GstBuffer* stamp, Result result);

  void start() override;
  void stop() override;
  void add_stats(GstStructure* structure, const Stats& stats) const override;
  GstFlowReturn receive(BufferPtr buffer) override;
  void receive_event(EventPtr& owned) override;
  void after_drain(GstEvent* event) override;

  GstVideoDecoder* decoder() const { return GST_VIDEO_DECODER(element()); }
  void take_caps(GstCaps* caps);
  bool source_query(GstQuery* query);
  GstFlowReturn submit_frames(std::vector<CodedFrame> frames, bool ends);
  GstFlowReturn submit_picture(CodedFrame coded);
  GstFlowReturn submit_unusable(CodedFrame coded);
  GstFlowReturn submit_task(Task task);
  bool is_due(CodedFrame& coded, Fraction max_rate);
  RunOn prepare(CodedFrame& coded);
  GstClockTime timestamp_of(const CodedFrame& coded) const { return timing_.time_of(coded, segment()); }
  bool is_late(GstClockTime timestamp) const;

  GstFlowReturn handle_frame(CodecFramePtr frame);
  bool apply(const std::shared_ptr<const OutputPlan>& plan);
  void negotiate_first(const std::shared_ptr<const OutputPlan>& plan);
  gboolean decide_allocation(GstQuery* query);

  Guarded<Settings> settings_;
  OutputPlanner planner_{*this};
  OrientationTags orientation_tags_{decoder()};

  // The streaming thread's.
  std::optional<Splitter> splitter_;
  Timing timing_{element()};
  Colors colors_{*this};
  Pacer pacer_;
  std::optional<FrameShape> last_shape_;
  std::vector<CodedFrame> waiting_placeholders_;  // until a frame shows the size
  bool had_input_ = false;

  // The delivering thread's.
  std::shared_ptr<const OutputPlan> applied_plan_;
  bool had_output_ = false;
  OfferedMemory offered_;
  ObjectPtr<GstBufferPool> unused_pool_;
  FaultLog faults_{*this};
  Suspicion suspicion_;
};

}  // namespace cudaimage::plugin
