#pragma once

#include <functional>
#include <optional>

#include "plugin/gst/guarded.hpp"
#include "plugin/gst/metronome.hpp"
#include "server/counters.hpp"
#include "server/elements.hpp"
#include "server/key_frames.hpp"

namespace cudaimage::server {

// The elements between a camera's source and its filters. They follow from the codec, which most sources tell
// only once they run. The pipeline must stop before this goes.
class Decoding {
 public:
  struct Setup {
    const CameraSettings& settings;
    int gpu;
    bool may_use_nvdec;
    Counters& counters;
    GstElement* pipeline;
    GstElement* first_filter;
  };

  explicit Decoding(const Setup& setup);

  // Takes the source's first stream in a known codec. A failure is an error of the pipeline.
  void connect(GstPad* stream, const Codec* codec);

  // Any thread may ask these.
  const Codec* codec() const { return codec_; }
  std::string decoder() const { return decoder_.get(); }  // the element; empty before there is one
  bool uses_nvdec() const { return decoder().starts_with("nv"); }
  bool awaits_key_frame() const { return awaits_key_frame_; }
  bool has_decoded() const { return frames_without_answer_ == kHasDecoded; }  // H.264 or H.265
  bool decoder_gives_nothing() const { return frames_without_answer_ > kLongestReordering; }

  // Of H.264 or H.265: a packet, or a decoder that is still starting. With a hundred cameras, that takes
  // long.
  Clock::time_point last_sign_of_life() const {
    return frames_without_answer_ > 0 && !decoder_gives_nothing() ? Clock::now() : last_life_.load();
  }

  // Nanoseconds since a live frame arrived.
  static std::optional<GstClockTime> age_of(GstBuffer* frame);

 private:
  static constexpr int kLongestReordering = 64, kHasDecoded = -1;

  std::vector<std::string> descriptions() const;
  GstElement* insert(const std::vector<std::string>& descriptions, GstPad* from, GstElement* to);
  std::string choose_decoder(const GstCaps* stream) const;
  void add_decoder();
  void report(const std::exception& failure) const;

  GstPadProbeReturn on_packet(GstPadProbeInfo* info);
  GstPadProbeReturn on_arrival(GstPadProbeInfo* info);
  GstPadProbeReturn on_coded_event(GstPadProbeInfo* info);
  GstPadProbeReturn on_coded_frame(GstPadProbeInfo* info);
  GstPadProbeReturn on_decoded_frame(GstPadProbeInfo* info);

  const Setup setup_;
  const bool is_live_, lacks_times_;
  std::atomic<const Codec*> codec_ = nullptr;
  plugin::Guarded<std::string> decoder_;
  std::atomic<bool> awaits_key_frame_ = true;
  std::atomic<Clock::time_point> last_life_{};
  std::atomic<int> frames_without_answer_ = 0;  // that the decoder has got before its first picture

  // For H.264 and H.265, on the decoder's thread.
  GstPad* coded_ = nullptr;
  std::optional<KeyFrameGate> gate_;
  std::atomic<bool> is_at_start_ = true;
  bool follows_segment_ = false, has_failed_ = false;
  GstClockTime frame_time_ = 0, next_time_ = 0;
  plugin::Metronome pace_;
};

}  // namespace cudaimage::server
