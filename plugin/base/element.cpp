#include "plugin/base/element.hpp"

#include "plugin/gst/cuda_library.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/runtime/context_search.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

// True for the first element of a pipeline that asks with this key.
bool is_first_in_pipeline(GstElement* element, const char* key) {
  ObjectPtr<GstObject> top(GST_OBJECT(gst_object_ref(element)));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  return g_object_replace_data(G_OBJECT(top.get()), key, nullptr, GINT_TO_POINTER(1), nullptr, nullptr);
}

}  // namespace

Element::Element(GstElement* element)
    : Object(element), reporter_(element), downstream_(GST_PAD(element->srcpads->data)) {
  stats_.set(std::make_shared<Stats>());
  for (GList* pad = element->sinkpads; pad; pad = pad->next) watch_sink_pad(GST_PAD(pad->data));
  // Probes give every base class the same behaviour without an override for each.
  add_probe<&Element::answer_query>(downstream_.pad(), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, this);
  add_probe<&Element::watch_output>(downstream_.pad(),
                                    GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, this);
}

void Element::watch_sink_pad(GstPad* pad) {
  add_probe<&Element::answer_query>(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, this);
  // GstAggregator's pads have such a function. The setter would also replace the plain one, which ours calls.
  if (GST_PAD_EVENTFULLFUNC(pad)) return;
  GST_PAD_EVENTFULLFUNC(pad) = [](GstPad* sink, GstObject* parent, GstEvent* event) {
    return of<Element>(parent).answer_event(sink, event);
  };
}

// A plain refusal reaches the source as an error, also where a stop or a flush has only overtaken the event.
GstFlowReturn Element::answer_event(GstPad* pad, GstEvent* event) {
  const bool is_caps = GST_EVENT_TYPE(event) == GST_EVENT_CAPS;
  if (GST_PAD_EVENTFUNC(pad)(pad, GST_OBJECT(element()), event)) return GST_FLOW_OK;
  if (stopped_ || GST_PAD_IS_FLUSHING(pad)) return GST_FLOW_FLUSHING;
  return is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
}

void Element::init_class(GstElementClass* element_class) {
  element_class->change_state = [](GstElement* element, GstStateChange transition) {
    return of<Element>(element).change_state(transition);
  };
  element_class->post_message = [](GstElement* element, GstMessage* message) {
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) wait_for_gst_launch();
    // gst_pad_unlink has the source pad's element post this before and after its work, with no lock held.
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_STRUCTURE_CHANGE) {
      GstStructureChangeType type{};
      gboolean busy = FALSE;
      gst_message_parse_structure_change(message, &type, nullptr, &busy);
      if (type == GST_STRUCTURE_CHANGE_TYPE_PAD_UNLINK) of<Element>(element).unlinking(busy);
    }
    return of(element).base_class<GstElementClass>().post_message(element, message);
  };

  static const GEnumValue kBackends[] = {
      enum_value(BackendChoice::Auto, "auto", "CUDA if it can be used, else the CPU"),
      enum_value(BackendChoice::Cuda, "cuda", "CUDA, or an error"),
      enum_value(BackendChoice::Cpu, "cpu", "The CPU"),
      {}};
  const Properties properties(element_class, &Element::device_settings_, Mutable::WhenStopped);
  properties.add(&DeviceSettings::backend, "backend",
                 "Chooses where the work is done. The variable GST_CUDAIMAGE_BACKEND sets the default.",
                 enum_type("GstCudaImageBackend", kBackends));
  properties.add(&DeviceSettings::device_id, "cuda-device-id",
                 "Chooses the GPU by its CUDA number. -1 takes the neighbours' GPU, or else the first.", -1,
                 G_MAXINT);
  install_property(
      element_class,
      g_param_spec_boxed("stats", "stats", "Holds the backend, and counts of frames since the start.",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE),
      {[](Object& owner, GValue* value) {
         g_value_take_boxed(value, static_cast<Element&>(owner).stats_structure());
       },
       {}});
}

GstStateChangeReturn Element::change_state(GstStateChange transition) {
  const bool prepared = reporter_.succeeds([&] {
    // An element with a device of its own opens it early, so that its neighbours find it.
    if (transition == GST_STATE_CHANGE_NULL_TO_READY && device_settings_.get().device_id >= 0) open_device();
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
      open_device();
      stats_.set(std::make_shared<Stats>());
      reporter_.forget();
      downstream_.forget();
      liveness_ = Liveness::Unknown;
      stopped_ = false;
      start();
    }
  });
  if (!prepared) return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    stopped_ = true;
    stopping();
  }
  const GstStateChangeReturn result = change_base_state(transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (transition == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE)) {
    stop();
  }
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) {
    device_.set({});
    on_cpu_ = false;
  }
  return result;
}

void Element::open_device() {
  const DeviceSettings settings = device_settings_.get();
  const DevicePtr previous = device();  // keeps a shared context alive during the search
  device_.set({});
  if (settings.backend == BackendChoice::Auto && !backend_in_environment()) warn_of_unknown_backend();
  Context context;
  try {
    if (settings.backend != BackendChoice::Cpu) context = find_cuda_context(element(), settings.device_id);
  } catch (const NoDevice& cause) {
    if (settings.backend == BackendChoice::Cuda) throw;
    warn_of_cpu_fallback(cause.what());
  }
  device_.set(SharedDevice::of(context));
  on_cpu_ = context.backend() == Backend::Cpu;
  backend_name_ = on_cpu_ ? "cpu" : "cuda";
  GST_INFO_OBJECT(element(), "backend %s, context %" GST_PTR_FORMAT, backend_name_.load(), context.owner());
}

void Element::warn_of_unknown_backend() {
  if (!is_first_in_pipeline(element(), "cudaimage-warned-of-variable")) return;
  GST_ELEMENT_WARNING(
      element(), LIBRARY, SETTINGS,
      ("%s=%s is not auto, cuda or cpu; using auto", kBackendVariable, g_getenv(kBackendVariable)),
      (nullptr));
}

void Element::warn_of_cpu_fallback(const char* cause) {
  if (!is_first_in_pipeline(element(), "cudaimage-warned-of-cpu")) return;
  GST_ELEMENT_WARNING(
      element(), RESOURCE, NOT_FOUND, ("Running on the CPU, not on a GPU: %s", cause),
      ("Set backend=cpu or GST_CUDAIMAGE_BACKEND=cpu to choose the CPU without this warning"));
}

Outlet Element::open_outlet(GstCaps* caps) {
  DevicePtr where = device();
  if (!where || !gst_pad_is_active(downstream_.pad())) throw Stopped();
  Outlet outlet(std::move(where), stats(), downstream_, caps);
  GST_DEBUG_OBJECT(element(), "puts out %s as %" GST_PTR_FORMAT, outlet.route_name(), caps);
  return outlet;
}

bool Element::is_live() {
  if (liveness_ == Liveness::Unknown) {
    const QueryPtr query(gst_query_new_latency());
    gboolean live = FALSE;
    if (gst_pad_peer_query(GST_PAD(element()->sinkpads->data), query.get()))
      gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
    liveness_ = live ? Liveness::Live : Liveness::NotLive;
  }
  return liveness_ == Liveness::Live;
}

void Element::follow_control_sources(const GstSegment& segment, GstClockTime timestamp) {
  if (segment.format != GST_FORMAT_TIME || !gst_object_has_active_control_bindings(GST_OBJECT(element())))
    return;
  const GstClockTime time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, timestamp);
  if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(GST_OBJECT(element()), time);
}

GstPadProbeReturn Element::answer_query(GstPad* pad, GstPadProbeInfo* info) {
  GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
  bool answered = answer_device_frames_query(pad, query);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT) {
    const DevicePtr where = device();
    answered = where && where->on_gpu() &&
               gst_cuda_handle_context_query(element(), query, gst_context_of(where->context()));
  }
  return answered ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
}

GstPadProbeReturn Element::watch_output(GstPad*, GstPadProbeInfo* info) {
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    ++stats()->frames;
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_STREAM_START) {
    liveness_ = Liveness::Unknown;
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), stats_structure()));
  }
  return GST_PAD_PROBE_OK;
}

GstStructure* Element::stats_structure() const {
  const std::shared_ptr<Stats> counters = stats();
  GstStructure* structure =
      gst_structure_new("cudaimage-stats", "backend", G_TYPE_STRING, backend_name_.load(),  //
                        "frames", G_TYPE_UINT64, counters->frames.load(),                   //
                        "uploads", G_TYPE_UINT64, counters->uploads.load(),                 //
                        "downloads", G_TYPE_UINT64, counters->downloads.load(), nullptr);
  add_stats(structure, *counters);
  return structure;
}

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
