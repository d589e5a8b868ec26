#pragma once

#include <gst/video/gstvideodecoder.h>

#include "plugin/base/codec.hpp"
#include "plugin/elements/jpegdec/decode_frame.hpp"
#include "plugin/elements/jpegdec/fault_log.hpp"
#include "plugin/elements/jpegdec/input_stage.hpp"
#include "plugin/elements/jpegdec/output_caps.hpp"

namespace cudaimage::plugin {

// gst-launch-1.0 filesrc location=photo.jpg ! cudajpegdec ! imagefreeze ! autovideosink
//
// The streaming thread splits the input and plans each frame's output; the queue's threads decode; the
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
    uint64_t max_pixels = jpeg::kDefaultMaxPixels;
  };

  // One frame for the base class, with what is to be done about it.
  struct Task {
    CodedFrame coded;
    std::optional<FrameShape> shape{};  // none if nothing is put out
    jpeg::Orientation turn = jpeg::Orientation::Upright;
    bool report_fault = true;
  };

  struct OutputPlan {
    FrameShape shape;
    CapsPtr caps;
    std::shared_ptr<Outlet> outlet;
    unsigned generation;
  };

  void start() override;
  void stop() override;
  void add_stats(GstStructure* structure, const Stats& stats) const override;
  GstFlowReturn receive(BufferPtr buffer) override;
  void before_drain(GstEvent* event) override;
  void after_drain(GstEvent* event) override;

  GstVideoDecoder* decoder() const { return GST_VIDEO_DECODER(element()); }
  GstFlowReturn submit_frames(std::vector<CodedFrame> frames);
  GstFlowReturn submit_picture(CodedFrame coded);
  GstFlowReturn submit_unusable(CodedFrame coded);
  GstFlowReturn submit_task(Task task);
  GstFlowReturn handle_frame(CodecFramePtr frame);
  std::shared_ptr<const OutputPlan> plan_for(const FrameShape& shape);
  bool apply(const std::shared_ptr<const OutputPlan>& plan);
  void announce(jpeg::Orientation stored, bool turned);

  Guarded<Settings> settings_;
  std::atomic<unsigned> generation_ = 0;  // counts the changes that outdate a plan

  // The streaming thread's.
  std::optional<Splitter> splitter_;
  std::optional<InputStage> stage_;
  std::optional<FrameShape> last_shape_;
  std::vector<BufferPtr> waiting_placeholders_;  // until a frame shows the size
  bool had_input_ = false;

  // Under the stream lock.
  CapsPtr input_caps_;
  std::shared_ptr<const OutputPlan> plan_;

  // The delivering thread's.
  std::shared_ptr<const OutputPlan> applied_plan_;
  std::optional<FaultLog> faults_;
  std::optional<std::pair<jpeg::Orientation, bool>> announced_orientation_;
  bool frames_state_orientation_ = false;
};

}  // namespace cudaimage::plugin
