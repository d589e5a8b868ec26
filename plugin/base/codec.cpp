#include "plugin/base/codec.hpp"

#include <algorithm>

#include "plugin/gst/properties.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

constexpr int kMaxAsyncDepth = 64;

// These end something, or change how frames are timed, so the frames before them leave first.
bool waits_for_frames(GstEventType type) {
  return type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT || type == GST_EVENT_SEGMENT_DONE ||
         type == GST_EVENT_STREAM_START || type == GST_EVENT_STREAM_GROUP_DONE || type == GST_EVENT_GAP ||
         type == GST_EVENT_FLUSH_STOP;
}

// An idle probe counts as a block.
bool is_about_to_block(GstPad* sink_pad) {
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(sink_pad));
  return peer && gst_pad_is_blocked(peer.get());
}

}  // namespace

class Codec::EventJob final : public OutputJob {
 public:
  EventJob(Codec& owner, EventPtr event) : owner_(owner), event_(std::move(event)) {}

  GstFlowReturn deliver() override {
    owner_.pass_to_base(std::move(event_));
    return GST_FLOW_OK;
  }

  // Upstream does not send its caps and tags again after a flush.
  void discard() override {
    if (gst_event_type_get_flags(GST_EVENT_TYPE(event_.get())) & GST_EVENT_TYPE_STICKY) deliver();
  }

  bool is_frame() const override { return false; }

 private:
  Codec& owner_;
  EventPtr event_;
};

Codec::Codec(GstElement* element)
    : Element(element),
      sink_pad_(GST_PAD(element->sinkpads->data)),
      base_chain_(GST_PAD_CHAINFUNC(sink_pad_)),
      base_event_(GST_PAD_EVENTFUNC(sink_pad_)),
      base_query_(GST_PAD_QUERYFUNC(sink_pad_)) {
  const GstPadChainFunction on_buffer = [](GstPad*, GstObject* parent, GstBuffer* buffer) {
    return of<Codec>(parent).chain(BufferPtr(buffer));
  };
  const GstPadEventFunction on_event = [](GstPad*, GstObject* parent, GstEvent* event) -> gboolean {
    return of<Codec>(parent).sink_event(EventPtr(event));
  };
  // A new size brings an allocation query, whose answer does not depend on the frames in flight.
  const GstPadQueryFunction on_query = [](GstPad* pad, GstObject* parent, GstQuery* query) {
    auto& codec = of<Codec>(parent);
    if (GST_QUERY_IS_SERIALIZED(query) && GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
      codec.reporter().succeeds([&] { codec.queue_.drain(); });
    return codec.base_query_(pad, parent, query);
  };
  gst_pad_set_chain_function(sink_pad_, on_buffer);
  gst_pad_set_event_function(sink_pad_, on_event);
  gst_pad_set_query_function(sink_pad_, on_query);
  add_probe<&Codec::watch_downstream>(downstream().pad(),
                                      GST_PAD_PROBE_TYPE_EVENT_UPSTREAM | GST_PAD_PROBE_TYPE_BUFFER, this);
}

void Codec::init_class(GstElementClass* element_class) {
  Element::init_class(element_class);
  const Properties properties(element_class, &Codec::settings_);
  properties.add(&Settings::async_depth, "async-depth",
                 "Limits the number of frames in flight. 0 chooses by the size of the frames.", 0,
                 kMaxAsyncDepth);
}

void Codec::add_idct_method(GstElementClass* element_class) {
  static const GEnumValue kIdctMethods[] = {enum_value(IdctMethod::Slow, "islow", "Accurate integer"),
                                            enum_value(IdctMethod::Fast, "ifast", "Treated as islow"),
                                            enum_value(IdctMethod::Float, "float", "Treated as islow"),
                                            {}};
  const Properties properties(element_class, &Codec::settings_);
  properties.add(&Settings::idct_method, "idct-method",
                 "This is accepted as on the stock JPEG elements, and has no effect.",
                 enum_type("GstCudaImageIdctMethod", kIdctMethods));
}

void Codec::expect_frames_of(const Cost& cost) {
  const DevicePtr where = device();
  if (!where) throw Stopped();
  automatic_depth_ = static_cast<int>(where->scheduler().depth_for(cost));
}

size_t Codec::depth() const {
  const int wanted = settings_.get().async_depth;
  return wanted > 0 ? wanted : automatic_depth_.load();
}

// No frame waits for a later one, so the least latency is the work itself.
Codec::Latency Codec::latency(int fps_numerator, int fps_denominator) const {
  const GstClockTime work = (may_use_cuda() ? 1 : 10) * GST_MSECOND;
  if (fps_numerator <= 0) return {work, work};
  return {work, work + gst_util_uint64_scale_int(depth() * GST_SECOND, fps_denominator, fps_numerator)};
}

void Codec::start() {
  flow_reported_ = base_reset_due_ = false;
  gst_segment_init(&segment_, GST_FORMAT_TIME);
  queue_.start();
}

GstFlowReturn Codec::chain(BufferPtr buffer) {
  const GstFlowReturn flow = reporter().guard([&] {
    const GstFlowReturn received = receive(std::move(buffer));
    return received == GST_FLOW_OK && is_about_to_block(sink_pad_) ? queue_.drain() : received;
  });
  flow_reported_ = flow != GST_FLOW_OK;
  return flow;
}

// A camera's thread has time to spare, and waking another would cost it more than the frame does.
bool Codec::caller_works_alone(RunOn run_on) {
  const int wanted = settings_.get().async_depth;
  return wanted == 1 || (wanted == 0 && run_on != RunOn::Worker && is_live());
}

GstFlowReturn Codec::submit(std::unique_ptr<OutputJob> job, RunOn run_on) {
  if (caller_works_alone(run_on) && queue_.in_flight() == 0)
    return queue_.run_here(std::move(job), waiting());
  return queue_.add(std::move(job), run_on);
}

GstFlowReturn Codec::pass_to_base(BufferPtr buffer) {
  if (!gst_pad_is_active(sink_pad_)) return GST_FLOW_FLUSHING;
  const GstFlowReturn flow = base_chain_(sink_pad_, GST_OBJECT(element()), buffer.release());
  reset_base_if_due();
  return flow;
}

bool Codec::pass_to_base(EventPtr event) {
  return base_event_(sink_pad_, GST_OBJECT(element()), event.release());
}

// An application may stop us from within a delivery. The base class would then free the frame and the events
// that it is pushing, so only its pads stop now, and the rest when it has returned.
GstStateChangeReturn Codec::change_base_state(GstStateChange transition) {
  if (transition != GST_STATE_CHANGE_PAUSED_TO_READY || !queue_.delivers_here())
    return Element::change_base_state(transition);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT))->change_state(element(), transition);
  queue_.stop();
  base_reset_due_ = true;
  return result;
}

// Whoever holds the state lock may be starting us again, which resets the base class too.
void Codec::reset_base_if_due() {
  while (base_reset_due_) {
    if (!GST_STATE_TRYLOCK(element())) {
      g_usleep(100);
      continue;
    }
    if (base_reset_due_.exchange(false)) Element::change_base_state(GST_STATE_CHANGE_PAUSED_TO_READY);
    GST_STATE_UNLOCK(element());
  }
}

bool Codec::sink_event(EventPtr event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_FLUSH_START) queue_.set_flushing(true);
  if (!(gst_event_type_get_flags(type) & GST_EVENT_TYPE_SERIALIZED)) return pass_to_base(std::move(event));
  const bool accepted = reporter().succeeds([&] {
    receive_event(event);
    if (waits_for_frames(type) || queue_.in_flight() == 0) return;
    queue_.wait_for_room(kMaxAsyncDepth);
    queue_.add(std::make_unique<EventJob>(*this, std::move(event)), RunOn::Caller);
  });
  if (!event) return accepted;
  if (!waits_for_frames(type)) return accepted && pass_to_base(std::move(event));
  bool goes_on = true;
  reporter().succeeds([&] { goes_on = drain_for(event.get()); });
  return goes_on && pass_to_base(std::move(event));
}

// Returns false if a flush has overtaken the event.
bool Codec::drain_for(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP) queue_.end_flush();
  drained_flow_ = queue_.drain();
  if (queue_.is_flushing()) return false;
  if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) queue_.begin_segment();
  if (type == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
  if (type == GST_EVENT_FLUSH_STOP || segment_.format != GST_FORMAT_TIME)
    gst_segment_init(&segment_, GST_FORMAT_TIME);
  // After these, no buffer follows whose result could carry this answer upstream.
  const bool ends = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
  if (ends && !flow_reported_ && (failed() || drained_flow_ == GST_FLOW_NOT_LINKED)) {
    flow_reported_ = true;
    GST_ELEMENT_FLOW_ERROR(element(), drained_flow_);
  }
  after_drain(event);
  return true;
}

GstPadProbeReturn Codec::watch_downstream(GstPad*, GstPadProbeInfo* info) {
  reporter().succeeds([&] {
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) return queue_.wait_while_unlinked();
    if (GST_EVENT_TYPE(info->data) == GST_EVENT_RECONFIGURE) queue_.downstream_changed();
  });
  return GST_PAD_PROBE_OK;
}

void Codec::report_bad_input(uint64_t index, GstClockTime timestamp, const std::string& cause, bool dropped) {
  ++(dropped ? stats()->dropped : stats()->damaged);
  GstStructure* details = gst_structure_new("cudaimage-frame-error", "input-index", G_TYPE_UINT64, index,  //
                                            "timestamp", G_TYPE_UINT64, timestamp,                         //
                                            "cause", G_TYPE_STRING, cause.c_str(),                         //
                                            "dropped", G_TYPE_BOOLEAN, gboolean{dropped}, nullptr);
  gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), details));
  reporter().warn(GST_STREAM_ERROR_DECODE,
                  (dropped ? "Dropped input " : "Damaged input ") + std::to_string(index) + ": " + cause);
}

void Codec::add_stats(GstStructure* structure, const Stats& stats) const {
  gst_structure_set(structure, "cpu-fallbacks", G_TYPE_UINT64, stats.cpu_fallbacks.load(), nullptr);
}

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
