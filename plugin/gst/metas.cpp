#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {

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

}  // namespace cudaimage::plugin
