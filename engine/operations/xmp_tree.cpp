#include "engine/operations/xmp_tree.hpp"

#include <expat.h>

#include <algorithm>
#include <locale>
#include <map>
#include <memory>

namespace cudaimage {
namespace {

using Kind = XmpNode::Kind;

constexpr std::pair<std::string_view, std::string_view> kUsualPrefixes[] = {
    {"http://www.w3.org/1999/02/22-rdf-syntax-ns#", "rdf"},
    {"http://purl.org/dc/elements/1.1/", "dc"},
    {"http://ns.adobe.com/photoshop/1.0/", "photoshop"},
    {"http://ns.adobe.com/xap/1.0/", "xmp"},
    {"http://ns.adobe.com/xap/1.0/rights/", "xmpRights"},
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

  XML_Parser parser;
  std::vector<XmpNode> open{1};
  std::map<std::string, std::string_view> usual_prefixes{};

  void refuse() const { XML_StopParser(parser, XML_FALSE); }

  std::string usual_name(const std::string& name) const {
    const size_t colon = name.find(':');
    const auto usual = usual_prefixes.find(name.substr(0, colon));
    return colon == std::string::npos || usual == usual_prefixes.end()
               ? name
               : std::string(usual->second) + name.substr(colon);
  }

  void start(const char* name, const char** attributes) {
    if (open.size() > kDeepest) refuse();
    constexpr std::string_view kDeclaration = "xmlns:";
    for (size_t index = 0; attributes[index]; index += 2) {
      const auto* known =
          std::ranges::find(kUsualPrefixes, attributes[index + 1], [](auto& entry) { return entry.first; });
      if (known != std::end(kUsualPrefixes) && std::string_view(attributes[index]).starts_with(kDeclaration))
        usual_prefixes[attributes[index] + kDeclaration.size()] = known->second;
    }
    XmpNode& element = open.emplace_back(XmpNode{Kind::Element, name, usual_name(name)});
    for (; *attributes; attributes += 2)
      element.children.push_back({Kind::Attribute, *attributes, usual_name(*attributes), attributes[1]});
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

// Cameras write Latin-1 and control characters, which must not cost the whole packet.
std::string with_valid_characters(std::string_view text) {
  const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::string valid;
  for (size_t length = 0; !text.empty(); text.remove_prefix(std::max<size_t>(length, 1))) {
    std::mbstate_t state{};
    const auto* first = reinterpret_cast<const char8_t*>(text.data());
    const bool is_control =
        *first < ' ' && std::string_view("\t\n\r").find(text[0]) == std::string_view::npos;
    length = is_control ? 0 : utf8.length(state, first, first + text.size(), 1);
    valid += length > 0 ? text.substr(0, length) : "\uFFFD";
  }
  return valid;
}

void set_handlers(XML_Parser parser) {
  static constexpr auto kBuilder = [](void* self) -> Builder& { return *static_cast<Builder*>(self); };
  XML_SetElementHandler(
      parser,
      [](void* self, const char* name, const char** attributes) { kBuilder(self).start(name, attributes); },
      [](void* self, const char*) { kBuilder(self).end(); });
  XML_SetCharacterDataHandler(parser, [](void* self, const char* text, int size) {
    kBuilder(self).add(Kind::Text, {text, static_cast<size_t>(size)});
  });
  XML_SetProcessingInstructionHandler(parser, [](void* self, const char* target, const char* data) {
    if (target == std::string_view("xpacket"))
      kBuilder(self).add(Kind::Instruction, std::string("<?xpacket ") + data + "?>");
  });
  XML_SetStartDoctypeDeclHandler(parser,
                                 [](void* self, const char*, const char*, const char*, int has_definitions) {
                                   if (has_definitions) kBuilder(self).refuse();
                                 });
}

}  // namespace

std::optional<XmpNode> XmpNode::parse(std::string_view packet) {
  // Writers put a byte order mark before the packet, and padding after it.
  std::string text(packet.substr(0, packet.rfind('>') + 1));
  text.erase(0, text.find('<'));
  if (text.empty()) return std::nullopt;
  text = with_valid_characters(text);
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate("UTF-8"),
                                                                            XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  Builder builder{parser.get()};
  XML_SetUserData(parser.get(), &builder);
  set_handlers(parser.get());
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK)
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

}  // namespace cudaimage
