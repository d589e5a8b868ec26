#include "plugin/gst/caps_fields.hpp"

#include <algorithm>
#include <list>
#include <memory>
#include <unordered_map>

namespace cudaimage::plugin {

#if GST_CHECK_VERSION(1, 26, 0)

namespace {

void take_value(GstStructure* structure, const char* name, GValue& value) {
  gst_structure_take_value(structure, name, &value);
}

}  // namespace

const GValue* field(const GstStructure* structure, const char* name) {
  return gst_structure_get_value(structure, name);
}

void remove_field(GstStructure* structure, const char* name) { gst_structure_remove_field(structure, name); }

bool has_feature(const GstCapsFeatures* features, const char* name) {
  return gst_caps_features_contains(features, name);
}

bool read_video_info(const GstCaps* caps, GstVideoInfo& info) {
  return gst_video_info_from_caps(&info, caps);
}

#else

namespace {

GQuark quark_of(const char* name) {
  thread_local std::unordered_map<const char*, GQuark> known;
  GQuark& quark = known[name];
  if (quark == 0) quark = g_quark_from_string(name);
  return quark;
}

void take_value(GstStructure* structure, const char* name, GValue& value) {
  gst_structure_id_take_value(structure, quark_of(name), &value);
}

// Caps that differ only in size read alike, but for their planes and for the colorimetry that a height
// implies.
struct KindOfVideo {
  std::unique_ptr<GstStructure, decltype(&gst_structure_free)> fields;
  GstVideoInfo info;
};

int height_class(int height) {
  constexpr int kStandardDefinition = 576, kUltraHighDefinition = 2160;
  return (height > kStandardDefinition) + (height >= kUltraHighDefinition);
}

bool differs_only_in_size(const GstStructure* structure, const GstStructure* other) {
  const auto is_shared = [](GQuark name, const GValue* value, gpointer in) -> gboolean {
    static const GQuark width = g_quark_from_static_string("width"),
                        height = g_quark_from_static_string("height");
    if (name == width || name == height) return TRUE;
    const GValue* twin = gst_structure_id_get_value(static_cast<const GstStructure*>(in), name);
    return twin && gst_value_compare(value, twin) == GST_VALUE_EQUAL;
  };
  return gst_structure_get_name_id(structure) == gst_structure_get_name_id(other) &&
         gst_structure_n_fields(structure) == gst_structure_n_fields(other) &&
         gst_structure_foreach(structure, is_shared, const_cast<GstStructure*>(other));
}

bool resize(GstVideoInfo& info, int width, int height) {
  GstVideoInfo sized;
  if (!gst_video_info_set_interlaced_format(&sized, info.finfo->format, info.interlace_mode, width, height))
    return false;
  info.width = width;
  info.height = height;
  info.size = sized.size;
  std::ranges::copy(sized.offset, info.offset);
  std::ranges::copy(sized.stride, info.stride);
  return true;
}

}  // namespace

const GValue* field(const GstStructure* structure, const char* name) {
  return gst_structure_id_get_value(structure, quark_of(name));
}

void remove_field(GstStructure* structure, const char* name) {
  gst_structure_filter_and_map_in_place(
      structure,
      [](GQuark id, GValue*, gpointer removed) -> gboolean { return id != GPOINTER_TO_UINT(removed); },
      GUINT_TO_POINTER(quark_of(name)));
}

bool has_feature(const GstCapsFeatures* features, const char* name) {
  return gst_caps_features_contains_id(features, quark_of(name));
}

bool read_video_info(const GstCaps* caps, GstVideoInfo& info) {
  constexpr size_t kMostKinds = 8;
  thread_local std::list<KindOfVideo> kinds;
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const int width = int_field(fields, "width").value_or(0), height = int_field(fields, "height").value_or(0);
  if (width < 1 || height < 1) return gst_video_info_from_caps(&info, caps);
  for (const KindOfVideo& known : kinds) {
    if (height_class(known.info.height) == height_class(height) &&
        differs_only_in_size(fields, known.fields.get()))
      return resize(info = known.info, width, height);
  }
  if (!gst_video_info_from_caps(&info, caps)) return false;
  if (kinds.size() == kMostKinds) kinds.pop_back();
  kinds.push_front({{gst_structure_copy(fields), gst_structure_free}, info});
  return true;
}

#endif

const char* string_field(const GstStructure* structure, const char* name) {
  const GValue* value = field(structure, name);
  return value && G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : nullptr;
}

std::optional<int> int_field(const GstStructure* structure, const char* name) {
  const GValue* value = field(structure, name);
  return value && G_VALUE_HOLDS_INT(value) ? std::optional(g_value_get_int(value)) : std::nullopt;
}

std::optional<Fraction> fraction_field(const GstStructure* structure, const char* name) {
  const GValue* value = field(structure, name);
  if (!value || !GST_VALUE_HOLDS_FRACTION(value)) return std::nullopt;
  return Fraction{gst_value_get_fraction_numerator(value), gst_value_get_fraction_denominator(value)};
}

void set_field(GstStructure* structure, const char* name, const char* value) {
  GValue made = G_VALUE_INIT;
  g_value_set_string(g_value_init(&made, G_TYPE_STRING), value);
  take_value(structure, name, made);
}

void set_field(GstStructure* structure, const char* name, int value) {
  GValue made = G_VALUE_INIT;
  g_value_set_int(g_value_init(&made, G_TYPE_INT), value);
  take_value(structure, name, made);
}

void set_field(GstStructure* structure, const char* name, Fraction value) {
  GValue made = G_VALUE_INIT;
  gst_value_set_fraction(g_value_init(&made, GST_TYPE_FRACTION), value.numerator, value.denominator);
  take_value(structure, name, made);
}

bool fixate_field(GstStructure* structure, const char* name, const char* value) {
  const GValue* allowed = field(structure, name);
  if (allowed && !gst_value_is_fixed(allowed)) gst_structure_fixate_field_string(structure, name, value);
  return allowed != nullptr;
}

bool fixate_field(GstStructure* structure, const char* name, Fraction value) {
  const GValue* allowed = field(structure, name);
  if (allowed && !gst_value_is_fixed(allowed))
    gst_structure_fixate_field_nearest_fraction(structure, name, value.numerator, value.denominator);
  return allowed != nullptr;
}

}  // namespace cudaimage::plugin
