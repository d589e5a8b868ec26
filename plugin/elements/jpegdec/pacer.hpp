#pragma once

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/metronome.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Thins a stream out to `max-rate`. The streaming thread uses it.
class Pacer {
 public:
  // A rate of 0 is no limit.
  void set_rate(Fraction most);
  bool limits() const { return most_.numerator > 0; }

  // Whether the frame at `timestamp` is put out under the limit. If so, its stamp then covers those that are
  // not.
  bool admits(BufferPtr& stamp, GstClockTime timestamp, bool backwards);

  // The next frame does not follow from the last.
  void restart() { ticks_.restart(); }

  // The input's caps, which may be null, with the output's rate. They stay the same object while they can.
  GstCaps* paced(GstCaps* input_caps);

 private:
  Fraction most_{0, 1};
  Metronome ticks_;
  bool skipped_discont_ = false;
  CapsPtr paced_, paced_for_;
};

}  // namespace cudaimage::plugin
