#include "plugin/elements/downscale/scaled_colorimetry.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {
namespace {

// Ordinary video and sRGB, which are shown on the same screens without a conversion.
bool is_ordinary(GstVideoTransferFunction transfer) {
  constexpr std::array kOrdinary = {GST_VIDEO_TRANSFER_BT601,     GST_VIDEO_TRANSFER_BT709,
                                    GST_VIDEO_TRANSFER_BT2020_10, GST_VIDEO_TRANSFER_BT2020_12,
                                    GST_VIDEO_TRANSFER_SMPTE240M, GST_VIDEO_TRANSFER_SRGB};
  return std::ranges::count(kOrdinary, transfer) > 0;
}

bool is_ordinary(GstVideoColorPrimaries primaries) {
  constexpr std::array kOrdinary = {GST_VIDEO_COLOR_PRIMARIES_BT709, GST_VIDEO_COLOR_PRIMARIES_BT470BG,
                                    GST_VIDEO_COLOR_PRIMARIES_SMPTE170M, GST_VIDEO_COLOR_PRIMARIES_SMPTE240M};
  return std::ranges::count(kOrdinary, primaries) > 0;
}

enum class Claim { True, None, Interchangeable, False };

// Pixels of unknown colours, as JPEG's are, count as ordinary.
template <class Property>
Claim judge(Property claimed, Property actual) {
  constexpr Property kUnknown{};
  if (claimed == actual) return Claim::True;
  if (claimed == kUnknown) return Claim::None;
  return is_ordinary(claimed) && (actual == kUnknown || is_ordinary(actual)) ? Claim::Interchangeable
                                                                             : Claim::False;
}

GstVideoColorimetry parsed(const std::string& text) {
  GstVideoColorimetry colorimetry{};
  gst_video_colorimetry_from_string(&colorimetry, text.c_str());
  return colorimetry;
}

void add_strings(const GValue* value, std::vector<std::string>& strings) {
  if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value))
    strings.emplace_back(g_value_get_string(value));
  if (!GST_VALUE_HOLDS_LIST(value)) return;
  for (guint index = 0; index < gst_value_list_get_size(value); ++index)
    add_strings(gst_value_list_get_value(value, index), strings);
}

}  // namespace

std::string natural_colorimetry(const GstVideoInfo& input, Format from, Format to) {
  GstVideoInfo output = input;
  if (format_info(to).model != format_info(from).model) {
    gst_video_info_set_format(&output, gst_video_format_from_string(format_info(to).name), input.width,
                              input.height);
    output.colorimetry.transfer = input.colorimetry.transfer;
    output.colorimetry.primaries = input.colorimetry.primaries;
  }
  return take_string(gst_video_colorimetry_to_string(&output.colorimetry));
}

std::optional<std::string> choose_colorimetry(const GValue* allowed, const std::string& natural) {
  const GstVideoColorimetry actual = parsed(natural);
  const auto flaws = [&](const std::string& text) {
    const GstVideoColorimetry claimed = parsed(text);
    return std::tuple(
        std::max(judge(claimed.transfer, actual.transfer), judge(claimed.primaries, actual.primaries)),
        claimed.matrix != actual.matrix, claimed.range != actual.range);
  };
  std::vector<std::string> choices;
  add_strings(allowed, choices);
  const auto best = std::ranges::min_element(choices, {}, flaws);
  if (best == choices.end() || std::get<Claim>(flaws(*best)) == Claim::False) return std::nullopt;
  return *best;
}

}  // namespace cudaimage::plugin
