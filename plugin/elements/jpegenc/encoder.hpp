#pragma once

#include <gst/video/gstvideoencoder.h>

#include "plugin/base/codec.hpp"
#include "plugin/elements/jpegenc/jpeg_caps.hpp"
#include "plugin/gst/raw_format.hpp"

namespace cudaimage::plugin {

// gst-launch-1.0 videotestsrc ! cudajpegenc snapshot=true ! filesink location=picture.jpg
//
// The streaming thread notes each frame's settings and metadata; the queue's threads encode; the caps change
// at delivery.
class Encoder final : public Codec {
 public:
  static constexpr ElementDescription kDescription = {"cudajpegenc", "GstCudaJpegEnc", "CUDA JPEG encoder",
                                                      "Codec/Encoder/Image/Video/Hardware",
                                                      "Encodes JPEG pictures and MJPEG streams"};

  explicit Encoder(GstElement* element);
  static GType parent_type() { return GST_TYPE_VIDEO_ENCODER; }
  static void init_class(GstElementClass* element_class);

 private:
  class FrameJob;

  struct SnapshotSettings {
    bool enabled = false;
  };

  // What the files are like, as far as their caps show it.
  struct OutputPlan {
    jpeg::EncodeSettings asked;
    JpegCaps output;
    unsigned generation;
  };

  static void install_properties(GstElementClass* element_class);

  void start() override;
  void stop() override;
  GstFlowReturn receive(BufferPtr buffer) override;
  void after_drain(GstEvent* event) override;

  GstVideoEncoder* encoder() const { return GST_VIDEO_ENCODER(element()); }
  GstCaps* sink_caps(GstCaps* filter) const;
  void set_format(GstVideoCodecState* state);
  void read_tags(GstEvent* event);
  GstFlowReturn handle_frame(CodecFramePtr frame);
  std::shared_ptr<const OutputPlan> plan_for(const jpeg::EncodeSettings& settings);
  void apply(const std::shared_ptr<const OutputPlan>& plan);

  Guarded<jpeg::EncodeSettings> settings_;
  Guarded<SnapshotSettings> snapshot_;
  std::atomic<bool> snapshot_taken_ = false;
  std::atomic<unsigned> generation_ = 0;  // counts the changes that outdate a plan

  jpeg::Orientation orientation_ = jpeg::Orientation::Upright;  // the streaming thread's

  // These change only while nothing is in flight.
  CodecStatePtr input_state_;
  RawFormat input_format_;

  // Under the stream lock.
  std::shared_ptr<const OutputPlan> plan_, applied_plan_;
};

}  // namespace cudaimage::plugin
