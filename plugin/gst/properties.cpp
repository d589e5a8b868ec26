#include "plugin/gst/properties.hpp"

#include <atomic>

#include "cudaimage/types.hpp"
#include "kernels/core/border.hpp"

namespace cudaimage::plugin {
namespace {

GQuark access_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-property-access");
  return quark;
}

const PropertyAccess& access_of(GParamSpec* spec) {
  return *static_cast<PropertyAccess*>(g_param_spec_get_qdata(spec, access_quark()));
}

}  // namespace

void install_property(GstElementClass* element_class, GParamSpec* spec, PropertyAccess access) {
  GObjectClass* object_class = G_OBJECT_CLASS(element_class);
  object_class->get_property = [](GObject* object, guint, GValue* value, GParamSpec* property) {
    access_of(property).get(Object::of(object), value);
  };
  object_class->set_property = [](GObject* object, guint, const GValue* value, GParamSpec* property) {
    access_of(property).set(Object::of(object), value);
  };
  g_param_spec_set_qdata_full(spec, access_quark(), new PropertyAccess(std::move(access)),
                              [](gpointer owned) { delete static_cast<PropertyAccess*>(owned); });
  static std::atomic<guint> last_id = 0;
  g_object_class_install_property(object_class, ++last_id, spec);
}

GType enum_type(const char* name, const GEnumValue* values) {
  const GType known = g_type_from_name(name);
  return known ? known : g_enum_register_static(name, values);
}

GType border_type() {
  static const GEnumValue kBorders[] = {enum_value(Border::Replicate, "replicate", "Repeat the edge pixel"),
                                        enum_value(Border::Reflect, "reflect", "Mirror about the edge pixel"),
                                        enum_value(Border::Zero, "zero", "Black"),
                                        {}};
  return enum_type("GstCudaImageBorder", kBorders);
}

GType scale_method_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(ScaleMethod::Area, "area", "The mean of the area that a pixel covers"),
      enum_value(ScaleMethod::Bilinear, "bilinear", "Antialiased triangle filter"),
      enum_value(ScaleMethod::Bicubic, "bicubic", "Antialiased Catmull-Rom filter"),
      enum_value(ScaleMethod::Lanczos, "lanczos", "Antialiased Lanczos filter with three lobes"),
      enum_value(ScaleMethod::Nearest, "nearest", "The sample at the pixel's centre"),
      // videoscale's names for the same filters.
      enum_value(ScaleMethod::Nearest, "nearest-neighbour", "The same as nearest"),
      enum_value(ScaleMethod::Bilinear, "bilinear2", "The same as bilinear"),
      enum_value(ScaleMethod::Bicubic, "catrom", "The same as bicubic"),
      {}};
  return enum_type("GstCudaImageScaleMethod", kValues);
}

}  // namespace cudaimage::plugin
