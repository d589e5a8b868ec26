#pragma once

#include <gst/video/gstvideoencoder.h>

#include "engine/operations/rate_control.hpp"
#include "plugin/base/codec.hpp"
#include "plugin/elements/jpegenc/file_metadata.hpp"
#include "plugin/elements/jpegenc/jpeg_caps.hpp"
#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/stream_orientation.hpp"

namespace cudaimage::plugin {

// gst-launch-1.0 videotestsrc ! cudajpegenc snapshot=true ! filesink location=picture.jpg
//
// The streaming thread notes each frame's settings and metadata; the caps change at delivery, so frames
// of different sizes can be in flight together.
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

  // What the input's caps say.
  struct Input {
    RawFormat format;
    int pixel_aspect_width, pixel_aspect_height;
    double frame_seconds = 0;  // 0 without a frame rate
  };

  // What decides the files' caps, besides downstream and the size.
  struct Wish {
    Format format;
    Subsampling subsampling;
    bool progressive, convert_color;

    bool operator==(const Wish&) const = default;
  };

  struct OutputPlan {
    Wish wish;
    JpegCaps output;
    unsigned generation;  // of what was known of downstream
  };

  static void install_properties(GstElementClass* element_class);

  void start() override;
  void stop() override;
  void add_stats(GstStructure* structure, const Stats& stats) const override;
  GstFlowReturn receive(BufferPtr buffer) override;
  void receive_event(EventPtr& owned) override;
  void after_drain(GstEvent* event) override;

  GstVideoEncoder* encoder() const { return GST_VIDEO_ENCODER(element()); }
  GstCaps* sink_caps(GstCaps* filter) const;
  void take_caps(GstCaps* caps);
  bool is_late(GstClockTime timestamp) const;
  std::shared_ptr<const OutputPlan> plan_for(const Wish& wish);

  void set_format(GstVideoCodecState* state);
  void apply(const std::shared_ptr<const OutputPlan>& plan);

  Guarded<EncodeOptions> settings_;
  Guarded<SnapshotSettings> snapshot_;
  std::atomic<bool> snapshot_taken_ = false;
  RateControl rate_control_;
  std::atomic<int> last_quality_ = 0;
  std::mutex plans_mutex_;
  Answers<Wish, std::shared_ptr<const OutputPlan>> plans_;

  // The streaming thread's.
  std::optional<Input> input_;
  ProfileFile profile_file_;
  StreamOrientation orientation_;

  // The delivering thread's.
  CodecStatePtr input_state_;
  std::shared_ptr<const OutputPlan> applied_plan_;
  FrameJob* delivered_ = nullptr;
};

}  // namespace cudaimage::plugin
