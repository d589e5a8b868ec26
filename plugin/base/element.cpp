#include "plugin/base/element.hpp"

#include <cstring>

#include "kernels/core/error.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/runtime/context_search.hpp"
#include "plugin/runtime/memory_caps.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

ObjectPtr<GstObject> top_level_bin(GstElement* element) {
  ObjectPtr<GstObject> top(GST_OBJECT(gst_object_ref(element)));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  return top;
}

}  // namespace

Element::Element(GstElement* element) : element_(element) {
  stats_.set(std::make_shared<Stats>());
  for (GList* pad = element->pads; pad; pad = pad->next) watch_pad(GST_PAD(pad->data));
}

Element::BackendChoice Element::default_backend() {
  const char* name = g_getenv("GST_CUDAIMAGE_BACKEND");
  if (!name || !*name || g_ascii_strcasecmp(name, "auto") == 0) return BackendChoice::Auto;
  if (g_ascii_strcasecmp(name, "cuda") == 0) return BackendChoice::Cuda;
  if (g_ascii_strcasecmp(name, "cpu") == 0) return BackendChoice::Cpu;
  static std::once_flag once;
  std::call_once(
      once, [name] { g_printerr("GST_CUDAIMAGE_BACKEND=%s is not auto, cuda or cpu; using auto\n", name); });
  return BackendChoice::Auto;
}

GQuark Element::owner_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-element");
  return quark;
}

bool Element::add_to(GstPlugin* plugin, const ElementDescription& description, GType parent,
                     GClassInitFunc init_class, GInstanceInitFunc init_instance) {
  GTypeQuery sizes;
  g_type_query(parent, &sizes);
  const GType type =
      g_type_register_static_simple(parent, description.type_name, sizes.class_size, init_class,
                                    sizes.instance_size, init_instance, GTypeFlags{});
  _gst_debug_category_new(description.name, 0, description.title);
  return gst_element_register(plugin, description.name, description.rank, type);
}

void Element::attach(GstElement* element, Element* owned, const ElementDescription& description) {
  owned->category_ = _gst_debug_get_category(description.name);
  g_object_set_qdata_full(G_OBJECT(element), owner_quark(), owned,
                          [](gpointer object) { delete static_cast<Element*>(object); });
}

void Element::init_shared_class(GstElementClass* element_class, const ElementDescription& description) {
  gst_element_class_set_static_metadata(element_class, description.title, description.classification,
                                        description.summary, "The gst-cudaimage authors");
  element_class->change_state = [](GstElement* element, GstStateChange transition) {
    return of(element).change_state(transition);
  };

  element_class->post_message = [](GstElement* element, GstMessage* message) {
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) of(element).hold_back_early_error();
    return parent_class<GstElementClass>(element)->post_message(element, message);
  };

  static const GEnumValue kBackends[] = {
      enum_value(BackendChoice::Auto, "auto", "CUDA if it can be used, else the CPU"),
      enum_value(BackendChoice::Cuda, "cuda", "CUDA, or an error"),
      enum_value(BackendChoice::Cpu, "cpu", "The CPU"),
      {}};
  const Properties properties(element_class, &Element::device_settings_, Mutable::WhenStopped);
  properties.add(&DeviceSettings::backend, "backend",
                 "Where the work is done; GST_CUDAIMAGE_BACKEND sets the default",
                 enum_type("GstCudaImageBackend", kBackends));
  properties.add(&DeviceSettings::device_id, "cuda-device-id",
                 "The GPU to use; -1: the neighbours', else the first", -1, G_MAXINT);
  install_property(
      element_class,
      g_param_spec_boxed("stats", "stats", "The backend and the counters since the start", GST_TYPE_STRUCTURE,
                         G_PARAM_READABLE),
      {[](Element& owner, GValue* value) { g_value_take_boxed(value, owner.stats_structure()); }, {}});
}

GstStateChangeReturn Element::change_state(GstStateChange transition) {
  const bool prepared = succeeds([&] {
    // An element with a device of its own opens it early, so that its neighbours find it.
    if (transition == GST_STATE_CHANGE_NULL_TO_READY && device_settings_.get().device_id >= 0) open_device();
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
      open_device();
      stats_.set(std::make_shared<Stats>());
      negotiation_error_.set({});
      start();
      started_at_ = g_get_monotonic_time();
    }
  });
  if (!prepared) return GST_STATE_CHANGE_FAILURE;
  const GstStateChangeReturn result =
      parent_class<GstElementClass>(element_)->change_state(element_, transition);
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

// gst-launch-1.0 hangs on an error that is posted before its main loop runs, and refusing a small file is
// quicker than that.
void Element::hold_back_early_error() const {
  constexpr gint64 kStartUpMicroseconds = 40'000;
  const gint64 left = started_at_ + kStartUpMicroseconds - g_get_monotonic_time();
  if (left > 0) g_usleep(left);
}

void Element::open_device() {
  const DeviceSettings settings = device_settings_.get();
  const Device previous = device();  // keeps a shared context alive during the search
  device_.set({});
  try {
    if (settings.backend != BackendChoice::Cpu) device_.set(find_cuda_device(element_, settings.device_id));
  } catch (const NoDevice& cause) {
    if (settings.backend == BackendChoice::Cuda) throw;
    warn_of_cpu_fallback(cause.what());
  }
  on_cpu_ = device().backend() == Backend::Cpu;
  backend_name_ = on_cpu_ ? "cpu" : "cuda";
  GST_INFO_OBJECT(element_, "backend %s, context %" GST_PTR_FORMAT, backend_name_.load(), device().context());
}

void Element::warn_of_cpu_fallback(const char* cause) {
  const bool first_in_pipeline =
      g_object_replace_data(G_OBJECT(top_level_bin(element_).get()), "cudaimage-warned-of-cpu", nullptr,
                            GINT_TO_POINTER(1), nullptr, nullptr);
  if (!first_in_pipeline) return;
  GST_ELEMENT_WARNING(
      element_, RESOURCE, NOT_FOUND, ("Running on the CPU, not on a GPU: %s", cause),
      ("Set backend=cpu or GST_CUDAIMAGE_BACKEND=cpu to choose the CPU without this warning"));
}

std::shared_ptr<Lane> Element::new_lane() const {
  const Device where = device();
  return where.make<Lane>(where, stats());
}

GstFlowReturn Element::guard(const std::function<GstFlowReturn()>& work) noexcept {
  try {
    return work();
  } catch (const NegotiationError& error) {
    // Refused caps come again with the next buffer.
    if (negotiation_error_.get() != error.what()) {
      negotiation_error_.set(error.what());
      GST_ELEMENT_ERROR(element_, CORE, NEGOTIATION, ("%s", error.what()), (nullptr));
    }
    return GST_FLOW_NOT_NEGOTIATED;
  } catch (const NoDevice& error) {
    GST_ELEMENT_ERROR(element_, RESOURCE, NOT_FOUND, ("CUDA cannot be used: %s", error.what()), (nullptr));
  } catch (const CudaError& error) {
    if (error.out_of_memory()) {
      GST_ELEMENT_ERROR(element_, RESOURCE, NO_SPACE_LEFT, ("%s", error.what()), (nullptr));
    } else {
      GST_ELEMENT_ERROR(element_, LIBRARY, FAILED, ("%s", error.what()), (nullptr));
    }
  } catch (const std::bad_alloc&) {
    GST_ELEMENT_ERROR(element_, RESOURCE, NO_SPACE_LEFT, ("operator new failed: out of host memory"),
                      (nullptr));
  } catch (const std::exception& error) {
    GST_ELEMENT_ERROR(element_, STREAM, FAILED, ("%s", error.what()), (nullptr));
  }
  return GST_FLOW_ERROR;
}

bool Element::succeeds(const std::function<void()>& work) noexcept {
  return GST_FLOW_OK == guard([&] {
           work();
           return GST_FLOW_OK;
         });
}

// Probes give every base class the same behaviour without an override for each.
void Element::watch_pad(GstPad* pad) {
  const auto add_probe = [&](int type, GstPadProbeCallback callback) {
    gst_pad_add_probe(pad, static_cast<GstPadProbeType>(type | GST_PAD_PROBE_TYPE_PUSH), callback, this,
                      nullptr);
  };
  add_probe(GST_PAD_IS_SRC(pad) ? GST_PAD_PROBE_TYPE_QUERY_UPSTREAM : GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
            [](GstPad* queried, GstPadProbeInfo* info, gpointer self) {
              const bool answered =
                  static_cast<Element*>(self)->answer_query(queried, GST_PAD_PROBE_INFO_QUERY(info));
              return answered ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
            });
  if (!GST_PAD_IS_SRC(pad)) return;
  add_probe(GST_PAD_PROBE_TYPE_BUFFER, [](GstPad*, GstPadProbeInfo*, gpointer self) {
    ++static_cast<Element*>(self)->stats()->frames;
    return GST_PAD_PROBE_OK;
  });
  add_probe(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPad*, GstPadProbeInfo* info, gpointer self) {
    const Element& owner = *static_cast<Element*>(self);
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS) {
      gst_element_post_message(owner.element_,
                               gst_message_new_element(GST_OBJECT(owner.element_), owner.stats_structure()));
    }
    return GST_PAD_PROBE_OK;
  });
}

bool Element::answer_query(GstPad* pad, GstQuery* query) const {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT) return answer_device_frames_query(pad, query);
  const Device where = device();
  return where.context() && gst_cuda_handle_context_query(element_, query, where.context());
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

void add_pad_template(GstElementClass* element_class, const char* name, GstPadDirection direction,
                      const CapsPtr& caps, GType pad_type) {
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new_with_gtype(name, direction, GST_PAD_ALWAYS, caps.get(), pad_type));
}

}  // namespace cudaimage::plugin
