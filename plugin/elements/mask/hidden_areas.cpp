#include "plugin/elements/mask/hidden_areas.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "plugin/gst/metas.hpp"
#include "plugin/gst/moved_analytics.hpp"
#include "plugin/gst/moved_metas.hpp"

namespace cudaimage::plugin {
namespace {

// Without the blanks around each part.
std::vector<std::string> split(std::string_view text, const char* separators) {
  const std::unique_ptr<gchar*, void (*)(gchar**)> parts(
      g_strsplit_set(std::string(text).c_str(), separators, -1), g_strfreev);
  std::vector<std::string> stripped;
  for (gchar** part = parts.get(); *part; ++part) stripped.emplace_back(g_strstrip(*part));
  return stripped;
}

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

HiddenAreas::HiddenAreas(std::string_view regions, std::string_view types) : types_(types_in(types)) {
  for (const std::string& region : split(regions, ";")) {
    if (!region.empty()) regions_.push_back(parse_region(region));
  }
}

Region HiddenAreas::parse_region(std::string_view text) {
  const auto refusal = [&](const std::string& cause) {
    return std::invalid_argument("No frame passes the mask, since \"" + std::string(text) + "\" in regions " +
                                 cause);
  };
  std::vector<double> numbers;
  for (const std::string& number : split(text, ",")) {
    gchar* end = nullptr;
    numbers.push_back(g_ascii_strtod(number.c_str(), &end));
    if (number.empty() || *end != '\0') throw refusal("has \"" + number + "\" in place of a number");
  }
  if (numbers.size() != 4) throw refusal("is not the four numbers x,y,width,height");
  const Region region{numbers[0], numbers[1], numbers[2], numbers[3]};
  if (const char* fault = fault_of(region)) throw refusal(fault);
  return region;
}

bool HiddenAreas::hides(GQuark type) const {
  const std::string name = type ? folded(g_quark_to_string(type)) : "";
  return std::ranges::any_of(types_,
                             [&](const std::string& wanted) { return wanted == "*" || wanted == name; });
}

std::vector<Rectangle> HiddenAreas::in(GstBuffer* frame, int width, int height,
                                       Orientation orientation) const {
  std::vector<Rectangle> areas = areas_of(regions_, width, height, orientation);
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
