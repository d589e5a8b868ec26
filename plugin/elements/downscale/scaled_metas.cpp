#include "plugin/elements/downscale/scaled_metas.hpp"

#include <algorithm>

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

int to_int(guint value) { return static_cast<int>(std::min<guint>(value, G_MAXINT)); }

void carry_region(const GstVideoRegionOfInterestMeta& region, GstBuffer* to, const Placement& placement) {
  const auto area = placement.map({to_int(region.x), to_int(region.y), to_int(region.w), to_int(region.h)});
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

// GStreamer's scale transform knows two sizes and no offsets.
bool scale_itself(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Placement& placement) {
  const auto& [source, target] = placement;
  const GType api = meta->info->api;
  if (!gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR)) ||
      !meta->info->transform_func || source.x > 0 || source.y > 0 || target.x > 0 || target.y > 0) {
    return false;
  }
  GstVideoInfo before, after;
  gst_video_info_set_format(&before, GST_VIDEO_FORMAT_GRAY8, source.width, source.height);
  gst_video_info_set_format(&after, GST_VIDEO_FORMAT_GRAY8, target.width, target.height);
  GstVideoMetaTransform sizes{&before, &after};
  const guint count = gst_buffer_get_n_meta(to, api);
  meta->info->transform_func(to, meta, from, gst_video_meta_transform_scale_get_quark(), &sizes);
  return gst_buffer_get_n_meta(to, api) > count;
}

}  // namespace

Rectangle visible_area(GstBuffer* buffer, const RawFormat& format) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (!crop || crop->width == 0 || crop->height == 0)
    return {0, 0, format.layout.width, format.layout.height};
  const ImageLayout whole = format.layout_of(buffer);
  const int x = to_int(crop->x);
  const int y = to_int(crop->y);
  if (x >= whole.width || y >= whole.height) {
    throw std::runtime_error("The crop meta starts at (" + std::to_string(x) + ", " + std::to_string(y) +
                             "), outside the " + std::to_string(whole.width) + "x" +
                             std::to_string(whole.height) + " frame");
  }
  return {x, y, std::min(to_int(crop->width), whole.width - x),
          std::min(to_int(crop->height), whole.height - y)};
}

void carry_scaled_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Placement& placement) {
  if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE) return;
  if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    carry_region(*reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta), to, placement);
  } else if (!scale_itself(meta, from, to, placement)) {
    copy_meta(meta, from, to);
  }
}

}  // namespace cudaimage::plugin
