// GuidedFilter's events and queries.
#include <utility>

#include "plugin/elements/jointbilateral/guided_filter.hpp"
#include "plugin/gst/memory_caps.hpp"

namespace cudaimage::plugin {
namespace {

// Answers with those of `allowed` that the pad's template and the query's filter leave.
bool answer_caps_query(const Element& element, GstPad* pad, GstQuery* query, const CapsPtr& allowed) {
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  const CapsPtr possible(gst_pad_get_pad_template_caps(pad));
  const CapsPtr both(gst_caps_intersect_full(allowed.get(), possible.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, answer_caps(both.get(), filter, element.may_use_cuda()).get());
  return true;
}

bool refuses_seeks(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_seeking(GST_FORMAT_TIME));
  gboolean seekable = TRUE;
  if (gst_pad_peer_query(sink_pad, query.get())) {
    gst_query_parse_seeking(query.get(), nullptr, &seekable, nullptr, nullptr);
  }
  return !seekable;
}

// A segment that is done brings no EOS. A gap up to its end tells the last maps that no guide will follow.
GstEvent* as_gap_if_segment_done(GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT_DONE) return event;
  GstFormat format = GST_FORMAT_UNDEFINED;
  gint64 position = -1;
  gst_event_parse_segment_done(event, &format, &position);
  if (format != GST_FORMAT_TIME || position < 0) return event;
  gst_event_unref(event);
  return gst_event_new_gap(0, position);
}

}  // namespace

void GuidedFilter::init_pad_functions(GstAggregatorClass& aggregator_class) {
  aggregator_class.sink_event_pre_queue = [](GstAggregator* self, GstAggregatorPad* pad, GstEvent* event) {
    const auto& filter = of<GuidedFilter>(self);
    if (GST_PAD(pad) == filter.guide_inlet_.pad()) event = as_gap_if_segment_done(event);
    return filter.base().sink_event_pre_queue(self, pad, event);
  };
  aggregator_class.sink_event = [](GstAggregator* self, GstAggregatorPad* pad, GstEvent* event) -> gboolean {
    return of<GuidedFilter>(self).sink_event(pad, event);
  };
  aggregator_class.src_event = [](GstAggregator* self, GstEvent* event) -> gboolean {
    return of<GuidedFilter>(self).src_event(event);
  };
  aggregator_class.sink_query = [](GstAggregator* self, GstAggregatorPad* pad, GstQuery* query) -> gboolean {
    return of<GuidedFilter>(self).sink_query(pad, query);
  };
  aggregator_class.src_query = [](GstAggregator* self, GstQuery* query) -> gboolean {
    return of<GuidedFilter>(self).src_query(query);
  };
}

// Flushes and other events that are not serialised come on upstream's thread, the rest on the output thread.
bool GuidedFilter::sink_event(GstAggregatorPad* pad, GstEvent* event) {
  const bool of_map = GST_PAD(pad) == map_inlet_.pad();
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS: {
      const EventPtr owned(event);
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      must_negotiate_ |= of_map;
      if (!of_map) guide_frame_.reset();
      return reporter().succeeds([&] { (of_map ? map_inlet_ : guide_inlet_).set_caps(caps); });
    }
    case GST_EVENT_SEGMENT: {
      (of_map ? map_inlet_ : guide_inlet_).begin_segment(gst_event_get_seqnum(event));
      const bool handled = base().sink_event(aggregator(), pad, event);
      if (!of_map) return handled;
      const GstSegment segment = map_inlet_.segment();
      gst_aggregator_update_segment(aggregator(), &segment);
      segment_is_out_ = false;
      return handled;
    }
    case GST_EVENT_EOS:
      if (of_map) stop_waiting_for_guide();
      return base().sink_event(aggregator(), pad, event);
    case GST_EVENT_FLUSH_STOP:
      if (of_map) qos_.set(&Qos::earliest, {});
      if (!of_map) guides_.flush();
      [[fallthrough]];
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_STREAM_START:
    case GST_EVENT_GAP:
      return base().sink_event(aggregator(), pad, event);
    case GST_EVENT_SEGMENT_DONE:
      if (holds_lap_)
        release_lap(gst_event_get_seqnum(event), static_cast<gint64>(map_inlet_.segment().stop));
      [[fallthrough]];
    default:
      if (!of_map) {
        gst_event_unref(event);
      } else if (gst_event_type_get_flags(GST_EVENT_TYPE(event)) & GST_EVENT_TYPE_SERIALIZED) {
        forward(event);
      } else {
        return gst_pad_push_event(aggregator()->srcpad, event);
      }
      return true;
  }
}

// The base class ends the output only once the guide's pad holds something too, so an idle guide gets a gap.
void GuidedFilter::stop_waiting_for_guide() {
  GstAggregatorPad* pad = GST_AGGREGATOR_PAD(guide_inlet_.pad());
  if (guide_inlet_.ended() || gst_aggregator_pad_has_buffer(pad) || !guide_inlet_.counts_time()) return;
  base().sink_event(aggregator(), pad, gst_event_new_gap(guide_inlet_.segment().start, GST_CLOCK_TIME_NONE));
}

void GuidedFilter::forward(GstEvent* event) {
  held_events_.emplace_back(event);
  if (!must_negotiate_) push_held_events();
}

void GuidedFilter::push_held_events() {
  if (held_events_.empty()) return;
  // The base class sends the segment only with the next buffer.
  if (!std::exchange(segment_is_out_, true)) {
    const GstSegment segment = map_inlet_.segment();
    gst_pad_push_event(aggregator()->srcpad, gst_event_new_segment(&segment));
  }
  for (auto& event : std::exchange(held_events_, {}))
    gst_pad_push_event(aggregator()->srcpad, event.release());
}

// The base class would stop for good in a flushing seek that only one of the streams follows.
bool GuidedFilter::can_seek() const {
  return !refuses_seeks(map_inlet_.pad()) && !refuses_seeks(guide_inlet_.pad());
}

// A bin reports a lap as done when all that have begun it have ended it, and a short stream can end before
// the seek has reached the other. So we take part in the lap for as long as the seek is under way.
bool GuidedFilter::seek(EventPtr event) {
  GstFormat format = GST_FORMAT_UNDEFINED;
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;
  gint64 start = 0, stop = -1;
  gst_event_parse_seek(event.get(), nullptr, &format, &flags, nullptr, &start, nullptr, &stop);
  if (format != GST_FORMAT_TIME || !can_seek()) return false;
  if (!(flags & GST_SEEK_FLAG_SEGMENT)) return base().src_event(aggregator(), event.release());
  const guint32 number = gst_event_get_seqnum(event.get());
  GstMessage* begun = gst_message_new_segment_start(GST_OBJECT(element()), format, start);
  gst_message_set_seqnum(begun, number);
  gst_element_post_message(element(), begun);
  if (!base().src_event(aggregator(), event.release())) {
    holds_lap_ = true;  // until the running lap ends
    return false;
  }
  if (stop < 0) gst_pad_peer_query_duration(map_inlet_.pad(), format, &stop);
  release_lap(number, stop);
  return true;
}

void GuidedFilter::release_lap(guint32 seek, gint64 position) {
  holds_lap_ = false;
  GstMessage* done = gst_message_new_segment_done(GST_OBJECT(element()), GST_FORMAT_TIME, position);
  gst_message_set_seqnum(done, seek);
  gst_element_post_message(element(), done);
}

bool GuidedFilter::src_event(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_QOS) {
    GstClockTimeDiff lateness = 0;
    GstClockTime time = 0;
    gst_event_parse_qos(event, nullptr, nullptr, &lateness, &time);
    if (GST_CLOCK_TIME_IS_VALID(time))
      qos_.set(&Qos::earliest, {static_cast<GstClockTimeDiff>(time) + lateness});
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
    return seek(EventPtr(event));
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE ||
             GST_EVENT_TYPE(event) == GST_EVENT_NAVIGATION) {
    return gst_pad_push_event(map_inlet_.pad(), event);
  }
  return base().src_event(aggregator(), event);
}

bool GuidedFilter::sink_query(GstAggregatorPad* pad, GstQuery* query) {
  const bool of_map = GST_PAD(pad) == map_inlet_.pad();
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
      return answer_caps_query(
          *this, GST_PAD(pad), query,
          CapsPtr(of_map ? gst_pad_peer_query_caps(aggregator()->srcpad, nullptr) : gst_caps_new_any()));
    case GST_QUERY_ALLOCATION:
    case GST_QUERY_DRAIN:
      if (!of_map) release_guides();
      if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
      }
      return true;
    default:
      return base().sink_query(aggregator(), pad, query);
  }
}

bool GuidedFilter::src_query(GstQuery* query) {
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
      return answer_caps_query(*this, aggregator()->srcpad, query,
                               CapsPtr(gst_pad_peer_query_caps(map_inlet_.pad(), nullptr)));
    case GST_QUERY_SEEKING:
      return can_seek() ? gst_pad_peer_query(map_inlet_.pad(), query) : base().src_query(aggregator(), query);
    case GST_QUERY_DURATION:
    case GST_QUERY_POSITION:
      return gst_pad_peer_query(map_inlet_.pad(), query);
    default:
      return base().src_query(aggregator(), query);
  }
}

}  // namespace cudaimage::plugin
