#include "plugin/elements/jpegenc/xmp_tree.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {
namespace {

using Kind = XmpNode::Kind;

constexpr std::pair<std::string_view, std::string_view> kUsualPrefixes[] = {
    {"http://www.w3.org/1999/02/22-rdf-syntax-ns#", "rdf"},
    {"http://ns.adobe.com/xap/1.0/", "xmp"},
    {"http://ns.adobe.com/xap/1.0/g/img/", "xmpGImg"},
    {"http://ns.adobe.com/xap/1.0/sType/Dimensions#", "stDim"},
    {"http://ns.adobe.com/xmp/sType/Area#", "stArea"},
    {"http://ns.adobe.com/tiff/1.0/", "tiff"},
    {"http://ns.adobe.com/exif/1.0/", "exif"},
    {"http://ns.google.com/photos/1.0/camera/", "GCamera"},
    {"http://ns.google.com/photos/1.0/container/", "Container"},
    {"http://ns.google.com/photos/1.0/depthmap/", "GDepth"},
    {"http://ns.google.com/photos/1.0/image/", "GImage"},
    {"http://ns.google.com/photos/1.0/panorama/", "GPano"},
    {"http://ns.microsoft.com/photo/1.2/", "MP"},
    {"http://iptc.org/std/Iptc4xmpExt/2008-02-29/", "Iptc4xmpExt"},
    {"http://www.metadataworkinggroup.com/schemas/regions/", "mwg-rs"}};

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

struct Builder {
  static constexpr size_t kDeepest = 200;

  std::vector<XmpNode> open{1};
  std::map<std::string, std::string_view> usual_prefixes{};

  std::string usual_name(const std::string& name) const {
    const size_t colon = name.find(':');
    const auto usual = usual_prefixes.find(name.substr(0, colon));
    return colon == std::string::npos || usual == usual_prefixes.end()
               ? name
               : std::string(usual->second) + name.substr(colon);
  }

  void start(const char* name, const char** attributes, const char** texts, GError** error) {
    if (open.size() > kDeepest)
      return g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "too deep");
    constexpr std::string_view kDeclaration = "xmlns:";
    for (size_t index = 0; attributes[index]; ++index) {
      const auto* known =
          std::ranges::find(kUsualPrefixes, texts[index], [](auto& entry) { return entry.first; });
      if (known != std::end(kUsualPrefixes) && std::string_view(attributes[index]).starts_with(kDeclaration))
        usual_prefixes[attributes[index] + kDeclaration.size()] = known->second;
    }
    XmpNode& element = open.emplace_back(XmpNode{Kind::Element, name, usual_name(name)});
    for (; *attributes; ++attributes, ++texts)
      element.children.push_back({Kind::Attribute, *attributes, usual_name(*attributes), *texts});
  }

  void end() {
    XmpNode element = std::move(open.back());
    open.pop_back();
    if (std::ranges::count(element.children, Kind::Element, &XmpNode::kind) == 0) {
      for (const XmpNode& child : element.children)
        element.text += child.kind == Kind::Text ? child.text : "";
      std::erase_if(element.children, [](const XmpNode& child) { return child.kind == Kind::Text; });
    }
    open.back().children.push_back(std::move(element));
  }

  void add(Kind kind, std::string_view text) {
    open.back().children.push_back({kind, "", "", std::string(text)});
  }
};

constexpr GMarkupParser kParser = {
    [](GMarkupParseContext*, const gchar* name, const gchar** attributes, const gchar** texts, gpointer self,
       GError** error) { static_cast<Builder*>(self)->start(name, attributes, texts, error); },
    [](GMarkupParseContext*, const gchar*, gpointer self, GError**) { static_cast<Builder*>(self)->end(); },
    [](GMarkupParseContext*, const gchar* text, gsize size, gpointer self, GError**) {
      static_cast<Builder*>(self)->add(Kind::Text, {text, size});
    },
    [](GMarkupParseContext*, const gchar* text, gsize size, gpointer self, GError**) {
      if (std::string_view(text, size).starts_with("<?xpacket"))
        static_cast<Builder*>(self)->add(Kind::Instruction, {text, size});
    },
    nullptr};

}  // namespace

std::optional<XmpNode> XmpNode::parse(std::string_view packet) {
  // Writers put a byte order mark before the packet, and padding after it.
  std::string text(packet.substr(0, packet.rfind('>') + 1));
  text.erase(0, text.find('<'));
  if (text.empty()) return std::nullopt;
  text = take_string(g_utf8_make_valid(text.data(), std::ssize(text)));
  Builder builder;
  const std::unique_ptr<GMarkupParseContext, decltype(&g_markup_parse_context_free)> context(
      g_markup_parse_context_new(&kParser, G_MARKUP_TREAT_CDATA_AS_TEXT, &builder, nullptr),
      g_markup_parse_context_free);
  if (!g_markup_parse_context_parse(context.get(), text.data(), std::ssize(text), nullptr) ||
      !g_markup_parse_context_end_parse(context.get(), nullptr))
    return std::nullopt;
  return std::move(builder.open.front());
}

std::string XmpNode::to_text() const {
  if (kind == Kind::Instruction) return text;
  if (kind == Kind::Attribute) return " " + written_name + "=\"" + escaped(text, "&<\"\n\r\t") + "\"";
  std::string attributes, content = escaped(text, "&<>\r");
  for (const XmpNode& child : children)
    (child.kind == Kind::Attribute ? attributes : content) += child.to_text();
  if (written_name.empty()) return content;
  return "<" + written_name + attributes +
         (content.empty() ? "/>" : ">" + content + "</" + written_name + ">");
}

XmpNode* XmpNode::find(std::string_view wanted) {
  for (XmpNode& child : children) {
    if (XmpNode* found = child.name == wanted ? &child : child.find(wanted)) return found;
  }
  return nullptr;
}

void XmpNode::for_each(std::string_view wanted, const std::function<void(XmpNode&)>& visit) {
  for (XmpNode& child : children) child.name == wanted ? visit(child) : child.for_each(wanted, visit);
}

void XmpNode::remove_if(const std::function<bool(XmpNode&)>& is_unwanted) {
  std::vector<XmpNode> kept;
  for (XmpNode& child : children) {
    if (!is_unwanted(child)) kept.emplace_back(std::move(child)).remove_if(is_unwanted);
  }
  children = std::move(kept);
}

}  // namespace cudaimage::plugin
