#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

struct IccMeta {
  GstMeta meta;
  GBytes* profile;
};

IccMeta* as_icc(GstMeta* meta) { return reinterpret_cast<IccMeta*>(meta); }

GType icc_api() {
  static const gchar* no_tags[] = {nullptr};
  static const GType api = gst_meta_api_type_register("GstCudaImageIccMetaAPI", no_tags);
  return api;
}

void add_icc_meta(GstBuffer* buffer, GBytes* profile) {
  static const GstMetaInfo* const info = gst_meta_register(
      icc_api(), "GstCudaImageIccMeta", sizeof(IccMeta),
      [](GstMeta*, gpointer, GstBuffer*) -> gboolean { return TRUE; },
      [](GstMeta* meta, GstBuffer*) { g_bytes_unref(as_icc(meta)->profile); },
      [](GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark, gpointer) -> gboolean {
        if (!gst_buffer_get_meta(to, icc_api())) add_icc_meta(to, g_bytes_ref(as_icc(meta)->profile));
        return TRUE;
      });
  as_icc(gst_buffer_add_meta(buffer, info, nullptr))->profile = profile;
}

}  // namespace

void copy_timing_and_flags(GstBuffer* from, GstBuffer* to) {
  gst_buffer_copy_into(
      to, from, static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0, -1);
}

void for_each_content_meta(GstBuffer* buffer, const std::function<void(GstMeta*)>& visit) {
  static const GQuark memory = g_quark_from_static_string(GST_META_TAG_MEMORY_STR);
  static const GQuark memory_reference = g_quark_from_static_string(GST_META_TAG_MEMORY_REFERENCE_STR);
  gpointer position = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(buffer, &position)) {
    const GType api = meta->info->api;
    if (!gst_meta_api_type_has_tag(api, memory) && !gst_meta_api_type_has_tag(api, memory_reference))
      visit(meta);
  }
}

void copy_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to) {
  GstMetaTransformCopy whole = {FALSE, 0, static_cast<gsize>(-1)};
  if (meta->info->transform_func)
    meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
}

void attach_icc_profile(GstBuffer* buffer, std::span<const uint8_t> profile) {
  if (!profile.empty()) add_icc_meta(buffer, g_bytes_new(profile.data(), profile.size()));
}

std::span<const uint8_t> icc_profile_of(GstBuffer* buffer) {
  GstMeta* meta = gst_buffer_get_meta(buffer, icc_api());
  if (!meta) return {};
  gsize size = 0;
  const auto* data = static_cast<const uint8_t*>(g_bytes_get_data(as_icc(meta)->profile, &size));
  return {data, size};
}

}  // namespace cudaimage::plugin
