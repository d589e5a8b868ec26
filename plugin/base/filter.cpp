#include "plugin/base/filter.hpp"

#include "plugin/gst/memory_caps.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/runtime/trace.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {

Filter::Filter(GstElement* element) : Element(element) {
  gst_base_transform_set_prefer_passthrough(transform(), FALSE);
}

void Filter::init_class(GstElementClass* element_class) {
  Element::init_class(element_class);
  add_pad_template(element_class, "sink", GST_PAD_SINK, raw_template_caps(kFilterFormats));
  add_pad_template(element_class, "src", GST_PAD_SRC, raw_template_caps(kFilterFormats));

  GstBaseTransformClass& base = *GST_BASE_TRANSFORM_CLASS(element_class);
  base.transform_caps = [](GstBaseTransform* self, GstPadDirection direction, GstCaps* caps,
                           GstCaps* filter) {
    return of<Filter>(self).transform_caps(direction, caps, filter);
  };
  base.accept_caps = [](GstBaseTransform* self, GstPadDirection direction, GstCaps* caps) -> gboolean {
    const CapsPtr possible(
        gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? self->sinkpad : self->srcpad));
    return gst_caps_can_intersect(caps, possible.get());
  };
  base.fixate_caps = [](GstBaseTransform* self, GstPadDirection, GstCaps* input, GstCaps* candidates) {
    return of<Filter>(self).fixate_caps(input, CapsPtr(candidates));
  };
  base.set_caps = [](GstBaseTransform* self, GstCaps* input, GstCaps*) -> gboolean {
    auto& filter = of<Filter>(self);
    filter.failure_reported_ =
        !filter.reporter().succeeds([&] { filter.input_format_ = RawFormat::from_caps(input); });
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
    return of<Filter>(self).sink_event(EventPtr(event));
  };
  base.submit_input_buffer = [](GstBaseTransform* self, gboolean discont, GstBuffer* input) {
    return of<Filter>(self).submit(BufferPtr(input), discont);
  };
  // An output buffer exists only once its work is queued, so this does everything and `transform` nothing.
  base.prepare_output_buffer = [](GstBaseTransform* self, GstBuffer* input, GstBuffer** output) {
    auto& filter = of<Filter>(self);
    return filter.reporter().guard([&] {
      *output = filter.filter_buffer(input).release();
      filter.finish_output(*output);
      if (*output == input) gst_buffer_unref(input);  // the base class hands on its own reference
      return GST_FLOW_OK;
    });
  };
  base.transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) { return GST_FLOW_OK; };
}

void Filter::stop() {
  runner_.stop();
  outlet_.reset();
  offered_ = {};
}

CapsPtr Filter::other_caps(GstPadDirection, GstCaps* caps) const { return share(caps); }

GstCaps* Filter::transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const {
  if (caps == chosen_for_ && !filter) return gst_caps_ref(chosen_.get());
  const CapsPtr other = in_either_memory(other_caps(direction, in_system_memory(caps).get()).get());
  return answer_caps(other.get(), filter, may_use_cuda()).release();
}

CapsPtr Filter::choose_output(GstCaps* input, CapsPtr candidates) {
  CapsPtr possible = intersection(candidates.get(), in_any_memory(input).get());
  if (gst_caps_is_empty(possible.get())) throw NegotiationError(why_not_negotiated(input, candidates.get()));
  return fixate_like_input(input, std::move(possible));
}

GstCaps* Filter::fixate_caps(GstCaps* input, CapsPtr candidates) {
  if (chosen_) return candidates.release();
  downstream().forget();  // the base class may have heard of a change before we have
  CapsPtr chosen(gst_caps_new_empty());
  failure_reported_ = !reporter().succeeds(
      [&] { chosen = choose_output(input, downstream().order_by_memory(candidates.get(), may_use_cuda())); });
  return chosen.release();
}

bool Filter::decide_allocation(GstQuery* query) {
  if (downstream().output_stays()) return true;
  allocation_generation_ = downstream().generation();
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  failure_reported_ = !reporter().succeeds([&] {
    outlet_ = open_outlet(caps);
    offered_ = OfferedMemory(query);
  });
  return !failure_reported_;
}

std::string Filter::why_not_negotiated(GstCaps* input, GstCaps* downstream) const {
  return "This filter keeps the format and the size. " + describe_mismatch(input, downstream);
}

bool Filter::sink_event(EventPtr event) {
  const auto chain_up = base_class<GstBaseTransformClass>().sink_event;
  if (!reporter().succeeds([&] { receive_event(event); })) return false;
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) start_afresh();
  if (type != GST_EVENT_CAPS) return chain_up(transform(), event.release());
  GstCaps* input = nullptr;
  gst_event_parse_caps(event.get(), &input);
  failure_reported_ = false;
  if (take_caps_quickly(event.get(), input) || chain_up(transform(), gst_event_ref(event.get()))) return true;
  if (failure_reported_ || GST_PAD_IS_FLUSHING(transform()->srcpad)) return false;
  return reporter().succeeds([&] {
    const CapsPtr taken(gst_pad_peer_query_caps(transform()->srcpad, nullptr));
    throw NegotiationError(why_not_negotiated(input, taken.get()));
  });
}

// Chooses from what downstream has answered for such frames of any size. Given fixed caps, the base class
// asks nobody. If anything is amiss, the full negotiation follows, and says what.
bool Filter::take_caps_quickly(GstEvent* event, GstCaps* input) {
  if (!gst_pad_is_linked(transform()->srcpad)) return false;
  try {
    const CapsPtr& candidates =
        candidates_.find(without_size(input), downstream(),
                         [this](const CapsPtr& any_size) { return ask_for_candidates(any_size.get()); });
    chosen_ = choose_output(input, share(candidates.get()));
  } catch (const std::exception&) {
    return false;
  }
  const CapsPtr current(gst_pad_get_current_caps(transform()->srcpad));
  downstream().set_output_stays(outlet_ && allocation_generation_ == downstream().generation() && current &&
                                gst_caps_is_strictly_equal(current.get(), chosen_.get()));
  chosen_for_ = input;
  const bool taken = base_class<GstBaseTransformClass>().sink_event(transform(), gst_event_ref(event));
  chosen_for_ = nullptr;
  downstream().set_output_stays(false);
  chosen_.reset();
  return taken;
}

CapsPtr Filter::ask_for_candidates(GstCaps* input) {
  GstPad* pad = transform()->srcpad;
  const CapsPtr ours = intersection(CapsPtr(transform_caps(GST_PAD_SINK, input, nullptr)).get(),
                                    CapsPtr(gst_pad_get_pad_template_caps(pad)).get());
  const CapsPtr taken(gst_pad_peer_query_caps(pad, ours.get()));
  return downstream().order_by_memory(intersection(taken.get(), ours.get()).get(), may_use_cuda());
}

GstFlowReturn Filter::submit(BufferPtr input, bool discont) {
  follow_control_sources(transform()->segment, input->pts);
  if (discont) start_afresh();
  if (!reporter().succeeds([&] { inspect(input); })) return GST_FLOW_ERROR;
  return base_class<GstBaseTransformClass>().submit_input_buffer(transform(), discont, input.release());
}

void Filter::carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const {
  copy_meta(meta, input, output);
}

BufferPtr Filter::filter_buffer(GstBuffer* input) {
  GST_LOG_OBJECT(element(), "filtering %" GST_PTR_FORMAT, input);
  if (!outlet_) throw Stopped();
  if (changes_nothing(input) && outlet_->can_pass_on(input, input_format_)) {
    if (!outlet_->ours_is_next) submit_work_on(input);
    return offered_.adopt(share(input));
  }
  const TraceRange range(element());
  const Interruption interruption = interruptible();
  BufferPtr output =
      runner_.run({input, input_format_, effort(), works_in_place()}, *outlet_, waiting(),
                  [this](const InputFrame& source, const ImageView& target, StreamLease& lease) {
                    process(source, target, lease.workspace());
                    return false;
                  });
  for_each_content_meta(input, [&](GstMeta* meta) { carry_meta(meta, input, output.get()); });
  return offered_.adopt(std::move(output));
}

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
