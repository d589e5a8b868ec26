#include "plugin/base/filter.hpp"

#include "plugin/gst/metas.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/runtime/memory_caps.hpp"
#include "plugin/runtime/trace.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {

Filter::Filter(GstElement* element) : Element(element) {
  gst_base_transform_set_qos_enabled(transform(), TRUE);
  gst_base_transform_set_prefer_passthrough(transform(), FALSE);
}

void Filter::init_class(GstElementClass* element_class) {
  add_pad_template(element_class, "sink", GST_PAD_SINK, raw_template_caps(kFilterFormats));
  add_pad_template(element_class, "src", GST_PAD_SRC, raw_template_caps(kFilterFormats));

  GstBaseTransformClass& base = *GST_BASE_TRANSFORM_CLASS(element_class);
  base.transform_caps = [](GstBaseTransform* self, GstPadDirection direction, GstCaps* caps,
                           GstCaps* filter) {
    return of<Filter>(self).transform_caps(direction, caps, filter);
  };
  base.fixate_caps = [](GstBaseTransform* self, GstPadDirection, GstCaps* input, GstCaps* candidates) {
    return of<Filter>(self).fixate_caps(input, CapsPtr(candidates));
  };
  base.set_caps = [](GstBaseTransform* self, GstCaps* input, GstCaps*) -> gboolean {
    auto& filter = of<Filter>(self);
    filter.failure_reported_ = !filter.succeeds([&] { filter.input_format_ = RawFormat::from_caps(input); });
    return !filter.failure_reported_;
  };
  base.decide_allocation = [](GstBaseTransform* self, GstQuery* query) -> gboolean {
    return of<Filter>(self).decide_allocation(query);
  };
  base.propose_allocation = [](GstBaseTransform* self, GstQuery*, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    of<Filter>(self).propose_metas(query);
    return TRUE;
  };
  base.sink_event = [](GstBaseTransform* self, GstEvent* event) -> gboolean {
    return of<Filter>(self).sink_event(event);
  };
  // An output buffer exists only once its work is queued, so this does everything and `transform` nothing.
  base.prepare_output_buffer = [](GstBaseTransform* self, GstBuffer* input, GstBuffer** output) {
    auto& filter = of<Filter>(self);
    return filter.guard([&] {
      *output = filter.filter_buffer(input).release();
      if (*output == input) gst_buffer_unref(input);  // the base class hands on its own reference
      return GST_FLOW_OK;
    });
  };
  base.transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) { return GST_FLOW_OK; };
}

void Filter::start() { lane_ = new_lane(); }

void Filter::stop() {
  outlet_.reset();
  lane_.reset();
}

CapsPtr Filter::other_caps(GstPadDirection, GstCaps* caps) const { return share(caps); }

GstCaps* Filter::transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const {
  const CapsPtr other = in_either_memory(other_caps(direction, in_system_memory(caps).get()).get());
  return answer_caps(*this, other.get(), filter).release();
}

CapsPtr Filter::choose_output(GstCaps* input, CapsPtr candidates) {
  return fixate_like_input(input, std::move(candidates));
}

GstCaps* Filter::fixate_caps(GstCaps* input, CapsPtr candidates) {
  CapsPtr chosen(gst_caps_new_empty());
  failure_reported_ = !succeeds(
      [&] { chosen = choose_output(input, order_by_memory(*this, transform()->srcpad, candidates.get())); });
  return chosen.release();
}

bool Filter::decide_allocation(GstQuery* query) {
  // The base class would activate a pool from downstream, which we never use.
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  failure_reported_ = !succeeds([&] { outlet_ = Outlet::open(*this, transform()->srcpad, caps, outlet_); });
  return !failure_reported_;
}

std::string Filter::why_not_negotiated(GstCaps* input, GstCaps* downstream) const {
  return "This filter keeps the format and the size. " + describe_mismatch(input, downstream);
}

bool Filter::sink_event(GstEvent* event) {
  const auto chain_up = parent_class<GstBaseTransformClass>(element())->sink_event;
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return chain_up(transform(), event);
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  const CapsPtr input = share(caps);
  failure_reported_ = false;
  if (chain_up(transform(), event)) return true;
  if (failure_reported_ || GST_PAD_IS_FLUSHING(transform()->srcpad)) return false;
  return succeeds([&] {
    const CapsPtr downstream(gst_pad_peer_query_caps(transform()->srcpad, nullptr));
    throw NegotiationError(why_not_negotiated(input.get(), downstream.get()));
  });
}

void Filter::carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const {
  copy_meta(meta, input, output);
}

BufferPtr Filter::filter_buffer(GstBuffer* input) {
  GST_LOG_OBJECT(element(), "filtering %" GST_PTR_FORMAT, input);
  if (changes_nothing(input) && outlet_->can_pass_on(input, input_format_)) return share(input);
  const TraceRange range(element());
  const Device::Scope scope(lane_->device);
  InputFrame source(input, input_format_, *lane_);
  OutputFrame target(*outlet_, *lane_);
  process(source, target.view(), lane_->workspace);
  BufferPtr output = target.finish();
  source.read_until(target.written());
  copy_timing_and_flags(input, output.get());
  for_each_content_meta(input, [&](GstMeta* meta) { carry_meta(meta, input, output.get()); });
  return output;
}

}  // namespace cudaimage::plugin
