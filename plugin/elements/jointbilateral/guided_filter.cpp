#include "plugin/elements/jointbilateral/guided_filter.hpp"

#include <utility>

#include "plugin/gst/metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/runtime/trace.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

bool same_size(const TimedFrame& first, const TimedFrame& second) {
  return first.format.layout.width == second.format.layout.width &&
         first.format.layout.height == second.format.layout.height;
}

GstClockTime start_time(const TimedFrame& frame) {
  return frame.start ? std::max<GstClockTimeDiff>(*frame.start, 0) : GST_CLOCK_TIME_NONE;
}

}  // namespace

GuidedFilter::GuidedFilter(GstElement* element)
    : Element(element), map_inlet_(element, "sink"), guide_inlet_(element, "guide") {
  watch_sink_pad(map_inlet_.pad());
  watch_sink_pad(guide_inlet_.pad());
}

void GuidedFilter::init_class(GstElementClass* element_class, const CapsPtr& map_caps,
                              const CapsPtr& guide_caps) {
  Element::init_class(element_class);
  add_pad_template(element_class, "sink", GST_PAD_SINK, map_caps, GST_TYPE_AGGREGATOR_PAD);
  add_pad_template(element_class, "guide", GST_PAD_SINK, guide_caps, GST_TYPE_AGGREGATOR_PAD);
  add_pad_template(element_class, "src", GST_PAD_SRC, map_caps, GST_TYPE_AGGREGATOR_PAD);
  Properties(element_class, &GuidedFilter::qos_)
      .add(&Qos::enabled, "qos", "Skips maps that would reach the sink too late.");

  GstAggregatorClass& base = *GST_AGGREGATOR_CLASS(element_class);
  base.aggregate = [](GstAggregator* self, gboolean timeout) {
    auto& filter = of<GuidedFilter>(self);
    return filter.reporter().guard([&] { return filter.aggregate(timeout); });
  };
  base.get_next_time = [](GstAggregator* self) {
    try {
      return of<GuidedFilter>(self).next_deadline();
    } catch (const std::exception&) {
      return GstClockTime{0};  // aggregate() meets the same fault, and reports it without locks held
    }
  };
  // The base class asks when downstream changes, which may be before a map has come.
  base.negotiate = [](GstAggregator* self) -> gboolean {
    of<GuidedFilter>(self).must_negotiate_ = true;
    return TRUE;
  };
  init_pad_functions(base);
}

void GuidedFilter::stop() {
  runner_.stop();
  guide_frame_.reset();
  guides_.reset();
  outlet_.reset();
  offered_ = {};
  map_inlet_.forget_caps();
  guide_inlet_.forget_caps();
  held_events_.clear();
  qos_.set(&Qos::earliest, {});
  must_negotiate_ = true;
  skipped_a_frame_ = false;
}

// The running time at which a live pipeline stops waiting for the pad that has nothing.
GstClockTime GuidedFilter::next_deadline() {
  deadline_is_for_map_ = false;
  if (map_inlet_.ended()) return 0;
  const std::optional<TimedFrame> map = map_inlet_.peek();
  if (!map) {
    const std::optional<TimedFrame> guide = guide_inlet_.peek();
    return guide ? start_time(*guide) : GST_CLOCK_TIME_NONE;
  }
  deadline_is_for_map_ = true;
  if (map->is_gap()) return 0;
  const TimedFrame* guide = guides_.newest();
  // When the size of a running stream changes, only the guide that is still to come can fit.
  if (!guide || (outlet_ && !same_size(*map, *guide))) return GST_CLOCK_TIME_NONE;
  return start_time(*map);
}

GstFlowReturn GuidedFilter::aggregate(bool timeout) {
  const std::optional<TimedFrame> map = map_inlet_.peek();
  if (!map) {
    if (map_inlet_.ended()) return GST_FLOW_EOS;
    if (timeout && guides_.set_aside()) release_guides();
    return GST_AGGREGATOR_FLOW_NEED_DATA;
  }
  if (map->is_gap()) {
    map_inlet_.pop();
    if (map_inlet_.caps()) negotiate();
    forward(gst_event_new_gap(map->buffer->pts, map->buffer->duration));
    return GST_FLOW_OK;
  }
  const TimedFrame* guide = guides_.select(*map, timeout && deadline_is_for_map_);
  if (!guide) return GST_AGGREGATOR_FLOW_NEED_DATA;
  map_inlet_.pop();
  return put_out(*map, *guide);
}

GstFlowReturn GuidedFilter::put_out(const TimedFrame& map, const TimedFrame& guide) {
  negotiate();
  if (must_negotiate_) return GST_FLOW_FLUSHING;
  if (skip_if_late(map)) return GST_FLOW_OK;
  follow_control_sources(map_inlet_.segment(), map.buffer->pts);
  BufferPtr output = filter(map, guide);
  if (std::exchange(skipped_a_frame_, false)) GST_BUFFER_FLAG_SET(output.get(), GST_BUFFER_FLAG_DISCONT);
  segment_is_out_ = true;
  return gst_aggregator_finish_buffer(aggregator(), output.release());
}

bool GuidedFilter::skip_if_late(const TimedFrame& map) {
  const Qos qos = qos_.get();
  if (!qos.enabled || !map.start || !qos.earliest || map.start > qos.earliest) return false;
  skipped_a_frame_ = true;
  const GstSegment segment = map_inlet_.segment();
  const GstClockTime timestamp = map.buffer->pts;
  GstMessage* message = gst_message_new_qos(GST_OBJECT(element()), FALSE, start_time(map),
                                            gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, timestamp),
                                            timestamp, map.buffer->duration);
  gst_element_post_message(element(), message);
  return true;
}

BufferPtr GuidedFilter::filter(const TimedFrame& map, const TimedFrame& guide) {
  GST_LOG_OBJECT(element(), "filtering %" GST_PTR_FORMAT " with %" GST_PTR_FORMAT, map.buffer.get(),
                 guide.buffer.get());
  const TraceRange range(element());
  const Interruption interruption = interruptible();
  GstBuffer* input = map.buffer.get();
  const auto work = [&](const InputFrame& source, const ImageView& target, StreamLease& lease) {
    if (guide_frame_ && guide_frame_->buffer() == guide.buffer.get()) {
      guide_frame_->open_for(lease);
    } else {
      guide_frame_.emplace(guide.buffer.get(), guide.format, lease, *outlet_->stats);
    }
    process(source.view(), guide_frame_->view(), target, map.format.is_interlaced(input), lease.workspace());
    return guide_frame_->is_borrowed();
  };
  BufferPtr output = runner_.run({input, map.format, effort()}, *outlet_, waiting(), work);
  GST_BUFFER_FLAG_SET(output.get(), damage_flags_of(guide.buffer.get()));
  for_each_content_meta(input, [&](GstMeta* meta) { copy_meta(meta, input, output.get()); });
  return offered_.adopt(std::move(output));
}

// Upstream gets its pooled buffers back, and we keep copies.
void GuidedFilter::release_guides() {
  if (guide_frame_ && guide_frame_->buffer()->pool) guide_frame_.reset();
  guides_.release_pools();
}

// Leaves must_negotiate_ set if downstream is flushing.
void GuidedFilter::negotiate() {
  if (!must_negotiate_) return;
  GstPad* source_pad = aggregator()->srcpad;
  GstCaps* input = map_inlet_.caps();
  const CapsPtr taken(gst_pad_peer_query_caps(source_pad, nullptr));
  CapsPtr candidates = intersection(input, taken.get());
  if (gst_caps_is_empty(candidates.get())) {
    if (GST_PAD_IS_FLUSHING(source_pad)) return;
    throw NegotiationError("This filter keeps the map's format and size. " +
                           describe_mismatch(input, taken.get()));
  }
  const CapsPtr output = fixate_like_input(input, std::move(candidates));
  gst_aggregator_set_src_caps(aggregator(), output.get());
  if (GST_PAD_IS_FLUSHING(source_pad)) return;
  outlet_ = open_outlet(output.get());
  const QueryPtr allocation(gst_query_new_allocation(output.get(), FALSE));
  gst_pad_peer_query(source_pad, allocation.get());
  offered_ = OfferedMemory(allocation.get());
  must_negotiate_ = false;
  push_held_events();
}

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
