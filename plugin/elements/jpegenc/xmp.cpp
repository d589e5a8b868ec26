#include "plugin/elements/jpegenc/xmp.hpp"

#include <glib.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {
namespace {

// What begins so holds another picture, or points behind the end of the old file.
bool is_stale(std::string_view name) {
  constexpr std::string_view kNames[] = {"xmp:Thumbnails",
                                         "xap:Thumbnails",
                                         "xmpNote:HasExtendedXMP",
                                         "Container:",
                                         "GContainer:",
                                         "GCamera:MotionPhoto",
                                         "GCamera:MicroVideo",
                                         "Camera:MotionPhoto",
                                         "GImage:",
                                         "GDepth:",
                                         "GAudio:",
                                         "hdrgm:"};
  return std::ranges::any_of(kNames, [name](std::string_view start) { return name.starts_with(start); });
}

// As little as XML needs, since the packet must still fit its segment.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += "&#" + std::to_string(letter) + ";";
    }
  }
  return result;
}

// A property is an attribute or an element.
struct Rewriter {
  std::map<std::string_view, std::optional<int>> values;  // none: it is left out
  std::string packet{};
  int skipped_depth = 0;
  size_t content_at = 0;  // of the element that was opened last

  bool drops(const char* name) const { return is_stale(name) || (values.contains(name) && !values.at(name)); }

  std::optional<std::string> new_value(const char* name) const {
    const auto found = values.find(name);
    const std::optional<int> value = found == values.end() ? std::nullopt : found->second;
    return value ? std::optional(std::to_string(*value)) : std::nullopt;
  }

  void start(const char* name, const char** attributes, const char** texts) {
    if (skipped_depth > 0 || drops(name)) {
      ++skipped_depth;
      return;
    }
    packet.append("<").append(name);
    for (; *attributes; ++attributes, ++texts) {
      if (drops(*attributes)) continue;
      packet.append(" ").append(*attributes).append("=\"");
      packet.append(new_value(*attributes).value_or(escaped(*texts, "&<\"\n\r\t"))).append("\"");
    }
    content_at = packet.append(">").size();
    if (const std::optional<std::string> value = new_value(name)) {
      packet.append(*value).append("</").append(name).append(">");
      skipped_depth = 1;
    }
  }

  void end(const char* name) {
    if (skipped_depth == 0 && packet.size() == content_at) {
      packet.insert(content_at - 1, "/");
    } else if (skipped_depth == 0) {
      packet.append("</").append(name).append(">");
    }
    skipped_depth = std::max(skipped_depth - 1, 0);
  }

  void add(std::string_view text) {
    if (skipped_depth == 0) packet.append(text);
  }
};

}  // namespace

std::string corrected_xmp(const jpeg::Metadata& metadata, int width, int height) {
  Rewriter rewriter{{{"tiff:Orientation", static_cast<int>(metadata.orientation)},
                     {"tiff:ImageWidth", width},
                     {"tiff:ImageLength", height},
                     {"exif:PixelXDimension", width},
                     {"exif:PixelYDimension", height}}};
  if (metadata.icc_profile.empty())
    rewriter.values.insert(
        {{"exif:ColorSpace", {}}, {"photoshop:ICCProfile", {}}, {"photoshop:ColorMode", {}}});
  static constexpr GMarkupParser kParser = {
      [](GMarkupParseContext*, const gchar* name, const gchar** attributes, const gchar** texts,
         gpointer self, GError**) { static_cast<Rewriter*>(self)->start(name, attributes, texts); },
      [](GMarkupParseContext*, const gchar* name, gpointer self, GError**) {
        static_cast<Rewriter*>(self)->end(name);
      },
      [](GMarkupParseContext*, const gchar* text, gsize size, gpointer self, GError**) {
        static_cast<Rewriter*>(self)->add(escaped({text, size}, "&<>\r"));
      },
      [](GMarkupParseContext*, const gchar* text, gsize size, gpointer self, GError**) {
        static_cast<Rewriter*>(self)->add({text, size});
      },
      nullptr};
  const std::unique_ptr<GMarkupParseContext, decltype(&g_markup_parse_context_free)> context(
      g_markup_parse_context_new(&kParser, G_MARKUP_TREAT_CDATA_AS_TEXT, &rewriter, nullptr),
      g_markup_parse_context_free);
  // Writers put a byte order mark before the packet, and padding after it.
  std::string text = metadata.xmp.substr(0, metadata.xmp.rfind('>') + 1);
  text.erase(0, text.find('<'));
  text = take_string(g_utf8_make_valid(text.data(), std::ssize(text)));
  const bool well_formed =
      !text.empty() && g_markup_parse_context_parse(context.get(), text.data(), std::ssize(text), nullptr) &&
      g_markup_parse_context_end_parse(context.get(), nullptr);
  return well_formed ? std::move(rewriter.packet) : std::string();
}

}  // namespace cudaimage::plugin
