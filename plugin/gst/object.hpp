// Registers an element's type, whose instances each own a C++ object.
#pragma once

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

struct ElementDescription {
  const char* name;  // also that of its debug category
  const char* type_name;
  const char* title;
  const char* classification;
  const char* summary;
  GstRank rank = GST_RANK_NONE;
  GType (*interface_type)() = nullptr;  // of an interface that has only properties
};

class Object {
 public:
  explicit Object(GstElement* element) : element_(element) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  // Registers T, which has a kDescription, a constructor from GstElement*, and the static functions
  // parent_type() and init_class(GstElementClass*).
  template <class T>
  static bool add_to(GstPlugin* plugin) {
    return add_to(
        plugin, T::kDescription, T::parent_type(),
        [](gpointer type_class, gpointer) {
          describe(GST_ELEMENT_CLASS(type_class), T::kDescription);
          T::init_class(GST_ELEMENT_CLASS(type_class));
        },
        [](GTypeInstance* instance, gpointer) {
          (new T(GST_ELEMENT(instance)))->attach(T::kDescription, T::parent_type());
        });
  }

  // The C++ object behind one of our GstElements.
  template <class T = Object>
  static T& of(gpointer element) {
    return static_cast<T&>(*static_cast<Object*>(g_object_get_qdata(G_OBJECT(element), owner_quark())));
  }

  static bool is_ours(GstElement* element) { return g_object_get_qdata(G_OBJECT(element), owner_quark()); }

  GstElement* element() const { return element_; }
  GstDebugCategory* category() const { return category_; }

  // The class that our type derives from, for chaining up. The instance's own may derive from ours.
  template <class Class>
  Class& base_class() const {
    return *static_cast<Class*>(base_class_);
  }

 private:
  static GQuark owner_quark();
  static bool add_to(GstPlugin* plugin, const ElementDescription& description, GType parent,
                     GClassInitFunc init_class, GInstanceInitFunc init_instance);
  static void describe(GstElementClass* element_class, const ElementDescription& description);
  void attach(const ElementDescription& description, GType parent);

  GstElement* element_;
  GstDebugCategory* category_ = nullptr;
  gpointer base_class_ = nullptr;
};

void add_pad_template(GstElementClass* element_class, const char* name, GstPadDirection direction,
                      const CapsPtr& caps, GType pad_type = GST_TYPE_PAD);

// Calls owner.*kHandler(pad, info) for what is pushed over `pad`.
template <auto kHandler, class Owner>
void add_probe(GstPad* pad, int types, Owner* owner) {
  const GstPadProbeCallback call = [](GstPad* probed, GstPadProbeInfo* info, gpointer self) {
    return (static_cast<Owner*>(self)->*kHandler)(probed, info);
  };
  gst_pad_add_probe(pad, static_cast<GstPadProbeType>(types | GST_PAD_PROBE_TYPE_PUSH), call, owner, nullptr);
}

}  // namespace cudaimage::plugin
