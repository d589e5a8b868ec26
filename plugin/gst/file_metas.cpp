#include "plugin/gst/file_metas.hpp"

#include <gst/video/video.h>

namespace cudaimage::plugin {
namespace {

using SharedMetadata = std::shared_ptr<const jpeg::Metadata>;

struct FileMeta {
  GstMeta meta;
  SharedMetadata* metadata;
  bool is_whole;
};

struct PlacesMeta {
  GstMeta meta;
  jpeg::Affine places;
};

GType file_meta_api() {
  static const gchar* no_tags[] = {nullptr};
  static const GType api = gst_meta_api_type_register("GstCudaImageFileMetaAPI", no_tags);
  return api;
}

GType places_meta_api() {
  static const gchar* tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
  static const GType api = gst_meta_api_type_register("GstCudaImagePlacesMetaAPI", tags);
  return api;
}

FileMeta* file_meta_of(GstBuffer* frame) {
  return reinterpret_cast<FileMeta*>(gst_buffer_get_meta(frame, file_meta_api()));
}

gboolean leave_as_it_is(GstMeta*, gpointer, GstBuffer*) { return TRUE; }

void add_file_meta(GstBuffer* frame, const SharedMetadata& metadata, bool is_whole) {
  static const GstMetaInfo* const info = gst_meta_register(
      file_meta_api(), "GstCudaImageFileMeta", sizeof(FileMeta), leave_as_it_is,
      [](GstMeta* meta, GstBuffer*) { delete reinterpret_cast<FileMeta*>(meta)->metadata; },
      [](GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark, gpointer) -> gboolean {
        const auto& own = *reinterpret_cast<FileMeta*>(meta);
        if (!file_meta_of(to)) add_file_meta(to, *own.metadata, own.is_whole);
        return TRUE;
      });
  auto& meta = *reinterpret_cast<FileMeta*>(gst_buffer_add_meta(frame, info, nullptr));
  meta.metadata = new SharedMetadata(metadata);
  meta.is_whole = is_whole;
}

void add_places(GstBuffer* frame, const jpeg::Affine& places);

// A stock scaler does not tell of its bars, so only one that keeps the shape is believed.
gboolean transform_places(GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark type, gpointer data) {
  jpeg::Point scale{1, 1};
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const auto& [before, after] = *static_cast<GstVideoMetaTransform*>(data);
    scale = {1.0 * after->width / before->width, 1.0 * after->height / before->height};
    if (std::abs(before->height * scale.x - after->height) > 1) return FALSE;
  } else if (!GST_META_TRANSFORM_IS_COPY(type)) {
    return FALSE;
  }
  add_places(to, reinterpret_cast<PlacesMeta*>(meta)->places.then([scale](jpeg::Point point) {
    return jpeg::Point{point.x * scale.x, point.y * scale.y};
  }));
  return TRUE;
}

void add_places(GstBuffer* frame, const jpeg::Affine& places) {
  static const GstMetaInfo* const info =
      gst_meta_register(places_meta_api(), "GstCudaImagePlacesMeta", sizeof(PlacesMeta), leave_as_it_is,
                        nullptr, transform_places);
  if (gst_buffer_get_meta(frame, places_meta_api())) return;
  reinterpret_cast<PlacesMeta*>(gst_buffer_add_meta(frame, info, nullptr))->places = places;
}

}  // namespace

void attach_file_metadata(GstBuffer* frame, const jpeg::Header& header, Orientation turn) {
  const jpeg::Metadata& own = header.metadata;
  const bool speaks_of_places = !own.exif.empty() || !own.xmp.empty() || own.density_unit != 0;
  if (!speaks_of_places && own.icc_profile.empty() && own.iptc.empty()) return;
  auto metadata = std::make_shared<jpeg::Metadata>(own);
  metadata->derivation = {header.width, header.height};
  add_file_meta(frame, metadata, true);
  if (speaks_of_places) add_places(frame, Mapping::turning(header.width, header.height, turn).map_places({}));
}

void remove_file_metadata(GstBuffer* frame) {
  for (const GType api : {file_meta_api(), places_meta_api()}) {
    if (GstMeta* meta = gst_buffer_get_meta(frame, api)) gst_buffer_remove_meta(frame, meta);
  }
}

const jpeg::Metadata* file_metadata_of(GstBuffer* frame) {
  const FileMeta* meta = file_meta_of(frame);
  return meta ? meta->metadata->get() : nullptr;
}

jpeg::Derivation derivation_of(GstBuffer* frame, int width, int height) {
  const FileMeta& file = *file_meta_of(frame);
  const auto* known = reinterpret_cast<PlacesMeta*>(gst_buffer_get_meta(frame, places_meta_api()));
  jpeg::Derivation derivation = (*file.metadata)->derivation;
  derivation.places = known ? std::optional(known->places) : std::nullopt;
  derivation.keeps_size = width == derivation.file_width && height == derivation.file_height;
  derivation.is_whole = file.is_whole && (known || derivation.keeps_size);
  return derivation;
}

bool move_places(GstMeta* meta, GstBuffer* to, const Mapping& mapping) {
  if (meta->info->api != places_meta_api()) return false;
  add_places(to, mapping.map_places(reinterpret_cast<PlacesMeta*>(meta)->places));
  return true;
}

void note_hidden_part(GstBuffer* frame) {
  if (FileMeta* meta = file_meta_of(frame)) meta->is_whole = false;
}

}  // namespace cudaimage::plugin
