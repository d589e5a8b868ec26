#pragma once

#include <gst/base/gstaggregator.h>

#include <optional>

#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// A segment, by the sequence number of the seek that began it, which both streams share.
struct Lap {
  guint32 seek = GST_SEQNUM_INVALID, seek_before = GST_SEQNUM_INVALID;
  bool loops = false;  // another is to follow without a flush
};

// A buffer with what its pad knew when it came, since caps and segments move on while it is held.
struct TimedFrame {
  BufferPtr buffer;
  RawFormat format;
  // Running times, negative before the segment. A frame without a duration ends where it starts.
  std::optional<GstClockTimeDiff> start, end;
  Lap lap;

  // GstAggregator turns a gap event into an empty buffer.
  bool is_gap() const;
};

// A sink pad of an aggregator, as its output thread sees it.
class Inlet {
 public:
  // Adds the pad, from the template of that name.
  Inlet(GstElement* element, const char* name);

  GstPad* pad() const { return GST_PAD(pad_); }
  bool ended() const { return gst_aggregator_pad_is_eos(pad_); }

  // Always in time. A stream of bytes counts from 0.
  GstSegment segment() const;
  void begin_segment(guint32 seek);
  bool counts_time() const { return own_segment().format == GST_FORMAT_TIME; }

  // Null until caps have come. The pad's own caps are those of the last buffer queued, not of the next.
  GstCaps* caps() const { return caps_.get(); }
  void set_caps(GstCaps* caps);
  void forget_caps() { caps_.reset(); }

  // The next frame, unless an event comes first. Throws NegotiationError for one without caps.
  std::optional<TimedFrame> peek() const;
  void pop() { gst_aggregator_pad_drop_buffer(pad_); }

 private:
  GstSegment own_segment() const;

  GstAggregatorPad* pad_;
  CapsPtr caps_;
  RawFormat format_;
  Lap lap_;
};

}  // namespace cudaimage::plugin
