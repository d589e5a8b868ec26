#include "plugin/gst/moved_metas.hpp"

#include <algorithm>

#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/meta_transform.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/moved_analytics.hpp"

namespace cudaimage::plugin {
namespace {

void move_region(const GstVideoRegionOfInterestMeta& region, GstBuffer* to, const Mapping& mapping) {
  const auto area = mapping.map(area_of(region));
  if (!area) return;
  GstVideoRegionOfInterestMeta* moved = gst_buffer_add_video_region_of_interest_meta_id(
      to, region.roi_type, area->x, area->y, area->width, area->height);
  moved->id = region.id;
  moved->parent_id = region.parent_id;
  for (const GList* entry = region.params; entry; entry = entry->next) {
    gst_video_region_of_interest_meta_add_param(moved,
                                                gst_structure_copy(static_cast<GstStructure*>(entry->data)));
  }
}

void move_crop(const GstVideoCropMeta& crop, GstBuffer* to, const Mapping& mapping) {
  const auto area = mapping.map({to_int(crop.x), to_int(crop.y), to_int(crop.width), to_int(crop.height)});
  if (!area) return;
  GstVideoCropMeta* moved = gst_buffer_add_video_crop_meta(to);
  moved->x = area->x;
  moved->y = area->y;
  moved->width = area->width;
  moved->height = area->height;
}

// Some transform functions return true for a transform that they ignore.
bool moves_itself(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping) {
  const GType api = meta->info->api;
  if (!gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR)) ||
      !meta->info->transform_func) {
    return false;
  }
  const guint count = gst_buffer_get_n_meta(to, api);
  return try_meta_transforms(mapping, [&](GQuark type, gpointer data) {
    meta->info->transform_func(to, meta, from, type, data);
    return gst_buffer_get_n_meta(to, api) > count;
  });
}

}  // namespace

// Detectors store a corner that lies left of the picture, or above it, in these unsigned fields too.
Rectangle area_of(const GstVideoRegionOfInterestMeta& region) {
  return {static_cast<int>(region.x), static_cast<int>(region.y), to_int(region.w), to_int(region.h)};
}

void move_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping) {
  const GType api = meta->info->api;
  if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return move_region(*reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta), to, mapping);
  if (api == GST_VIDEO_CROP_META_API_TYPE)
    return move_crop(*reinterpret_cast<GstVideoCropMeta*>(meta), to, mapping);
#if GST_CHECK_VERSION(1, 24, 0)
  if (is_analytics_meta(meta)) return move_analytics(meta, from, to, mapping);
#endif
  if (!move_places(meta, to, mapping) && !moves_itself(meta, from, to, mapping)) copy_meta(meta, from, to);
}

void turn_metas(BufferPtr& stamp, int width, int height, Orientation turn) {
  if (turn == Orientation::Upright) return;
  BufferPtr turned(gst_buffer_new());
  copy_timing_and_flags(stamp.get(), turned.get());
  const Mapping mapping = Mapping::turning(width, height, turn);
  for_each_content_meta(stamp.get(),
                        [&](GstMeta* meta) { move_meta(meta, stamp.get(), turned.get(), mapping); });
  stamp = std::move(turned);
}

}  // namespace cudaimage::plugin
