#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

using SharedMetadata = std::shared_ptr<const jpeg::Metadata>;

struct FileMeta {
  GstMeta meta;
  SharedMetadata* metadata;
};

SharedMetadata*& contents(GstMeta* meta) { return reinterpret_cast<FileMeta*>(meta)->metadata; }

GType file_meta_api() {
  static const gchar* no_tags[] = {nullptr};
  static const GType api = gst_meta_api_type_register("GstCudaImageFileMetaAPI", no_tags);
  return api;
}

void add_file_meta(GstBuffer* buffer, const SharedMetadata& metadata) {
  static const GstMetaInfo* const info = gst_meta_register(
      file_meta_api(), "GstCudaImageFileMeta", sizeof(FileMeta),
      [](GstMeta*, gpointer, GstBuffer*) -> gboolean { return TRUE; },
      [](GstMeta* meta, GstBuffer*) { delete contents(meta); },
      [](GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark, gpointer) -> gboolean {
        if (!gst_buffer_get_meta(to, file_meta_api())) add_file_meta(to, *contents(meta));
        return TRUE;
      });
  contents(gst_buffer_add_meta(buffer, info, nullptr)) = new SharedMetadata(metadata);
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

void attach_file_metadata(GstBuffer* buffer, const jpeg::Metadata& metadata) {
  if (!metadata.icc_profile.empty() || !metadata.exif.empty() || !metadata.xmp.empty() ||
      !metadata.iptc.empty())
    add_file_meta(buffer, std::make_shared<const jpeg::Metadata>(metadata));
}

const jpeg::Metadata* file_metadata_of(GstBuffer* buffer) {
  GstMeta* meta = gst_buffer_get_meta(buffer, file_meta_api());
  return meta ? contents(meta)->get() : nullptr;
}

void remove_file_metadata(GstBuffer* buffer) {
  if (GstMeta* meta = gst_buffer_get_meta(buffer, file_meta_api())) gst_buffer_remove_meta(buffer, meta);
}

}  // namespace cudaimage::plugin
