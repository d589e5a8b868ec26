#include "plugin/elements/mask/hidden_areas.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "plugin/base/shape_text.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/moved_analytics.hpp"
#include "plugin/gst/moved_metas.hpp"

namespace cudaimage::plugin {
namespace {

std::string folded(std::string_view text) {
  return take_string(g_utf8_casefold(std::string(text).c_str(), -1));
}

// As a list is pasted, too: in brackets, with quotes, or a type to a line. A label that has commas of its own
// counts whole as well.
std::vector<std::string> types_in(std::string_view text) {
  std::vector<std::string> types = split(folded(text), ";");
  for (std::string& type : split(folded(text), ";,\r\n\"'[]{}<>")) types.push_back(std::move(type));
  std::erase(types, "");
  return types;
}

}  // namespace

HiddenAreas::HiddenAreas(std::string_view regions, std::string_view types)
    : shapes_(parse_shapes(regions, "regions", "No frame passes the mask")), types_(types_in(types)) {}

bool HiddenAreas::hides(GQuark type) const {
  const std::string name = type ? folded(g_quark_to_string(type)) : "";
  return std::ranges::any_of(types_,
                             [&](const std::string& wanted) { return wanted == "*" || wanted == name; });
}

std::vector<Rectangle> HiddenAreas::in(GstBuffer* frame, const Raster& raster) {
  std::vector<Rectangle> areas = shapes_.in(raster);
  if (types_.empty()) return areas;
  const auto add = [&](GQuark type, const Rectangle& area) {
    if (hides(type)) areas.push_back(area);
  };
  for_each_content_meta(frame, [&](GstMeta* meta) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      const auto& region = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
      add(region.roi_type, area_of(region));
    }
#if GST_CHECK_VERSION(1, 24, 0)
    if (is_analytics_meta(meta)) for_each_detection(meta, add);
#endif
  });
  return areas;
}

}  // namespace cudaimage::plugin
