#include "plugin/gst/object.hpp"

namespace cudaimage::plugin {

GQuark Object::owner_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-element");
  return quark;
}

bool Object::add_to(GstPlugin* plugin, const ElementDescription& description, GType parent,
                    GClassInitFunc init_class, GInstanceInitFunc init_instance) {
  GTypeQuery sizes;
  g_type_query(parent, &sizes);
  const GType type =
      g_type_register_static_simple(parent, description.type_name, sizes.class_size, init_class,
                                    sizes.instance_size, init_instance, GTypeFlags{});
  const GInterfaceInfo no_methods{};
  if (description.interface_type)
    g_type_add_interface_static(type, description.interface_type(), &no_methods);
  _gst_debug_category_new(description.name, 0, description.title);
  return gst_element_register(plugin, description.name, description.rank, type);
}

void Object::describe(GstElementClass* element_class, const ElementDescription& description) {
  gst_element_class_set_static_metadata(element_class, description.title, description.classification,
                                        description.summary, "The gst-cudaimage authors");
}

void Object::attach(const ElementDescription& description, GType parent) {
  category_ = _gst_debug_get_category(description.name);
  base_class_ = g_type_class_peek(parent);
  g_object_set_qdata_full(G_OBJECT(element_), owner_quark(), this,
                          [](gpointer object) { delete static_cast<Object*>(object); });
}

void add_pad_template(GstElementClass* element_class, const char* name, GstPadDirection direction,
                      const CapsPtr& caps, GType pad_type) {
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new_with_gtype(name, direction, GST_PAD_ALWAYS, caps.get(), pad_type));
}

}  // namespace cudaimage::plugin
