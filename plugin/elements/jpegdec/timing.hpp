#pragma once

#include "plugin/base/splitter.hpp"
#include "plugin/gst/caps_fields.hpp"

namespace cudaimage::plugin {

// Gives the decoder's inputs their times. The streaming thread uses it.
//
// A stream with neither timestamps nor a rate runs at 30 frames a second, since muxers drop frames without a
// time. One photo stays a still, so a file's first picture waits until the second or the end shows which it
// is.
class Timing {
 public:
  explicit Timing(GstElement* decoder)
      : sink_pad_(GST_PAD(decoder->sinkpads->data)), source_pad_(GST_PAD(decoder->srcpads->data)) {}

  void take_caps(GstCaps* caps);
  void begin_segment(const GstSegment& segment);
  void begin_stream() { kind_.reset(); }
  void flush(uint64_t next_index);

  // Returns the frames that may go on, in order. With `ends`, none stays.
  std::vector<CodedFrame> pass(std::vector<CodedFrame> frames, bool ends, bool max_rate_is_set);

  // Sets the frame's time where the decoder's base class would not work it out.
  void stamp(CodedFrame& frame, const GstSegment& segment);
  GstClockTime time_of(const CodedFrame& frame, const GstSegment& segment) const;

  // The input's, with the rate that was assumed for it. Null without either.
  GstCaps* caps() const { return kind_ == Kind::Untimed ? with_rate_.get() : caps_.get(); }

 private:
  enum class Kind { AsStated, Untimed, ShownAtOnce };
  static constexpr Fraction kUsualRate{30, 1};

  std::optional<Kind> judge(bool ends, bool max_rate_is_set) const;
  void assume_rate(bool max_rate_is_set);
  void add_rate_to_caps();

  GstPad *sink_pad_, *source_pad_;
  CapsPtr caps_, with_rate_;
  Fraction stated_rate_{0, 1}, assumed_rate_ = kUsualRate;
  std::optional<Kind> kind_;
  std::vector<CodedFrame> held_;
  bool in_time_segment_ = false;
  uint64_t index_after_flush_ = 0;
  GstClockTime last_input_time_ = GST_CLOCK_TIME_NONE;  // in this segment
};

}  // namespace cudaimage::plugin
