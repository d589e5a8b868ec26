#include "plugin/gst/meta_transform.hpp"

namespace cudaimage::plugin {
namespace {

GstVideoInfo frame_around(const Rectangle& area) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_GRAY8, area.x + area.width, area.y + area.height);
  return info;
}

#if GST_CHECK_VERSION(1, 28, 0)
// The matrix works between the corners of the two rectangles.
GstVideoMetaTransformMatrix as_matrix(const Mapping& mapping, const GstVideoInfo& before,
                                      const GstVideoInfo& after) {
  const auto& [source, target, turn] = mapping;
  const Mapping local{{0, 0, source.width, source.height}, {0, 0, target.width, target.height}, turn};
  const Mapping::Point origin = local.map_point({0, 0}), right = local.map_point({1, 0}),
                       below = local.map_point({0, 1});
  const auto single = [](double value) { return static_cast<float>(value); };
  return {&before,
          {source.x, source.y, source.width, source.height},
          &after,
          {target.x, target.y, target.width, target.height},
          {{single(right.x - origin.x), single(below.x - origin.x), single(origin.x)},
           {single(right.y - origin.y), single(below.y - origin.y), single(origin.y)},
           {0, 0, 1}}};
}
#endif

}  // namespace

bool try_meta_transforms(const Mapping& mapping, const std::function<bool(GQuark, gpointer)>& apply) {
  const auto& [source, target, turn] = mapping;
  GstVideoInfo before = frame_around(source), after = frame_around(target);
#if GST_CHECK_VERSION(1, 28, 0)
  GstVideoMetaTransformMatrix matrix = as_matrix(mapping, before, after);
  if (apply(gst_video_meta_transform_matrix_get_quark(), &matrix)) return true;
#endif
  // The scale transform knows two sizes, and neither offsets nor turns.
  if (turn != Orientation::Upright || source.x > 0 || source.y > 0 || target.x > 0 || target.y > 0)
    return false;
  GstVideoMetaTransform sizes{&before, &after};
  return apply(gst_video_meta_transform_scale_get_quark(), &sizes);
}

}  // namespace cudaimage::plugin
