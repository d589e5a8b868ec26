#pragma once

#include <functional>

#include "plugin/gst/guarded.hpp"
#include "plugin/gst/references.hpp"
#include "plugin/runtime/lane.hpp"

namespace cudaimage::plugin {

// Caps or settings that cannot work together. what() says why.
class NegotiationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ElementDescription {
  const char* name;  // also that of its debug category
  const char* type_name;
  const char* title;
  const char* classification;
  const char* summary;
  GstRank rank = GST_RANK_NONE;
};

// What all our elements share: the choice of device, `stats`, and errors. A GstElement owns one.
class Element {
 public:
  explicit Element(GstElement* element);
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  // Registers T, which has a kDescription, a constructor from GstElement*, and the static functions
  // parent_type() and init_class(GstElementClass*).
  template <class T>
  static bool add_to(GstPlugin* plugin) {
    return add_to(
        plugin, T::kDescription, T::parent_type(),
        [](gpointer type_class, gpointer) {
          init_shared_class(GST_ELEMENT_CLASS(type_class), T::kDescription);
          T::init_class(GST_ELEMENT_CLASS(type_class));
        },
        [](GTypeInstance* instance, gpointer) {
          attach(GST_ELEMENT(instance), new T(GST_ELEMENT(instance)), T::kDescription);
        });
  }

  // The C++ object behind one of our GstElements.
  template <class T = Element>
  static T& of(gpointer element) {
    return static_cast<T&>(*static_cast<Element*>(g_object_get_qdata(G_OBJECT(element), owner_quark())));
  }

  GstElement* element() const { return element_; }
  GstDebugCategory* category() const { return category_; }

  // Both are replaced on the way to PAUSED, before start().
  Device device() const { return device_.get(); }
  std::shared_ptr<Stats> stats() const { return stats_.get(); }

  // False once the element is known to work on the CPU.
  bool may_use_cuda() const { return !on_cpu_; }

  std::shared_ptr<Lane> new_lane() const;

  // Turns an exception from `work` into an element error: none may cross a GStreamer callback.
  GstFlowReturn guard(const std::function<GstFlowReturn()>& work) noexcept;
  bool succeeds(const std::function<void()>& work) noexcept;

 protected:
  // start() runs before the pads are activated, stop() after they are deactivated.
  virtual void start() {}
  virtual void stop() {}
  virtual void add_stats(GstStructure* /*structure*/, const Stats& /*stats*/) const {}

  // The pads that exist when the base class is constructed are watched already.
  void watch_pad(GstPad* pad);

 private:
  enum class BackendChoice { Auto, Cuda, Cpu };
  struct DeviceSettings {
    BackendChoice backend = default_backend();
    int device_id = -1;
  };

  static BackendChoice default_backend();
  static GQuark owner_quark();
  static bool add_to(GstPlugin* plugin, const ElementDescription& description, GType parent,
                     GClassInitFunc init_class, GInstanceInitFunc init_instance);
  static void init_shared_class(GstElementClass* element_class, const ElementDescription& description);
  static void attach(GstElement* element, Element* owned, const ElementDescription& description);

  GstStateChangeReturn change_state(GstStateChange transition);
  void hold_back_early_error() const;
  void open_device();
  void warn_of_cpu_fallback(const char* cause);
  bool answer_query(GstPad* pad, GstQuery* query) const;
  GstStructure* stats_structure() const;

  GstElement* element_;
  GstDebugCategory* category_ = nullptr;
  Guarded<DeviceSettings> device_settings_;
  Guarded<Device> device_;
  Guarded<std::shared_ptr<Stats>> stats_;
  Guarded<std::string> negotiation_error_;  // the last one posted since the start
  std::atomic<gint64> started_at_ = 0;
  std::atomic<bool> on_cpu_ = false;
  std::atomic<const char*> backend_name_ = "none";
};

// The class that an element's GStreamer type derives from, for chaining up.
template <class Class>
Class* parent_class(gpointer element) {
  return static_cast<Class*>(g_type_class_peek_parent(G_OBJECT_GET_CLASS(element)));
}

void add_pad_template(GstElementClass* element_class, const char* name, GstPadDirection direction,
                      const CapsPtr& caps, GType pad_type = GST_TYPE_PAD);

}  // namespace cudaimage::plugin
