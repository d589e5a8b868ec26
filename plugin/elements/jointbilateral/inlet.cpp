#include "plugin/elements/jointbilateral/inlet.hpp"

#include "plugin/gst/negotiation_error.hpp"

namespace cudaimage::plugin {
namespace {

GstClockTimeDiff running_time(const GstSegment& segment, GstClockTime position) {
  guint64 magnitude = 0;
  const int sign = gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, position, &magnitude);
  return sign * static_cast<GstClockTimeDiff>(magnitude);
}

}  // namespace

bool TimedFrame::is_gap() const {
  return GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer.get()) == 0;
}

Inlet::Inlet(GstElement* element, const char* name)
    : pad_(GST_AGGREGATOR_PAD(gst_pad_new_from_template(gst_element_get_pad_template(element, name), name))) {
  GST_PAD_SET_ACCEPT_TEMPLATE(pad());
  gst_element_add_pad(element, pad());
}

GstSegment Inlet::own_segment() const {
  GST_OBJECT_LOCK(pad_);
  const GstSegment segment = pad_->segment;
  GST_OBJECT_UNLOCK(pad_);
  return segment;
}

GstSegment Inlet::segment() const {
  GstSegment segment = own_segment();
  if (segment.format != GST_FORMAT_TIME) gst_segment_init(&segment, GST_FORMAT_TIME);
  return segment;
}

void Inlet::begin_segment(guint32 seek) {
  if (seek != lap_.seek) lap_ = {seek, lap_.seek};
}

void Inlet::set_caps(GstCaps* caps) {
  caps_.reset();
  format_ = RawFormat::from_caps(caps);
  caps_ = share(caps);
}

std::optional<TimedFrame> Inlet::peek() const {
  TimedFrame frame{BufferPtr(gst_aggregator_pad_peek_buffer(pad_)), format_, {}, {}, lap_};
  const GstBuffer* buffer = frame.buffer.get();
  if (!buffer) return std::nullopt;
  if (!caps_ && !frame.is_gap()) {
    throw NegotiationError(std::string("A frame without caps came on the pad ") + GST_PAD_NAME(pad_));
  }
  const GstSegment times = segment();
  frame.lap.loops = (times.flags & GST_SEGMENT_FLAG_SEGMENT) != 0;
  if (!GST_BUFFER_PTS_IS_VALID(buffer)) return frame;
  frame.start = running_time(times, buffer->pts);
  frame.end =
      running_time(times, buffer->pts + (GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0));
  if (times.rate < 0) std::swap(frame.start, frame.end);
  return frame;
}

}  // namespace cudaimage::plugin
