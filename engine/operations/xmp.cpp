#include "engine/operations/xmp.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <locale>
#include <set>

#include "engine/operations/xmp_tree.hpp"
#include "kernels/jpeg/syntax/embedded.hpp"

namespace cudaimage {
namespace {

using jpeg::Point;

void remove_all(XmpNode& tree, std::initializer_list<std::string_view> beginnings) {
  tree.remove_if([&](const XmpNode& node) {
    return std::ranges::any_of(beginnings,
                               [&](std::string_view start) { return node.name.starts_with(start); });
  });
}

// It may be a fraction. NaN if there is none.
double number_in(XmpNode& tree, std::string_view name) {
  const XmpNode* node = tree.find(name);
  if (!node) return NAN;
  const std::string& text = node->text;
  const char* next = text.data();
  const auto read = [&](double number) {
    next += std::strspn(next, " \t\r\n+");
    next = std::from_chars(next, text.data() + text.size(), number).ptr;
    return number;
  };
  const double number = read(NAN);
  return *next++ == '/' ? number / read(0) : number;
}

void set_all(XmpNode& tree, std::string_view name, const std::string& text) {
  tree.for_each(name, [&](XmpNode& node) {
    node.text = text;
    node.children.clear();
  });
}

void set_all(XmpNode& tree, std::string_view name, double number) {
  char text[32];
  set_all(tree, name,
          std::string(text,
                      std::to_chars(text, std::end(text), number + 0.0, std::chars_format::general, 9).ptr));
}

// Data may be split over the items of a list.
std::string text_with_items(const XmpNode& node) {
  std::string text = node.text;
  for (const XmpNode& list : node.children) {
    for (const XmpNode& item : list.children) {
      if (item.name == "rdf:li") text += ' ' + item.text;
    }
  }
  return text;
}

void remove_other_pictures(XmpNode& tree) {
  // These hold another picture, or point behind the end of the old file.
  remove_all(tree, {"xmp:Thumbnails", "xmpGImg:", "xmpNote:HasExtendedXMP",
                    "Container:", "GContainer:", "GCamera:MotionPhoto", "GCamera:MicroVideo",
                    "Camera:MotionPhoto", "GImage:", "GDepth:", "GAudio:", "hdrgm:", "crs:Table_"});
  tree.remove_if([](const XmpNode& node) {
    std::string name = node.name;
    for (char& letter : name) letter = std::tolower(letter, std::locale::classic());
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (name.starts_with("xmlns")) return false;
    return has("thumb") || has("preview") || has("blurhash") ||
           jpeg::holds_encoded_data(text_with_items(node));
  });
}

void correct_resolution(XmpNode& tree, std::string_view across, std::string_view down,
                        const jpeg::Derivation& derivation) {
  const Point stated{number_in(tree, across), number_in(tree, down)};
  const auto corrected = std::isfinite(stated.x + stated.y) ? derivation.resolution(stated) : std::nullopt;
  if (!corrected) return remove_all(tree, {across, down});
  if (*corrected == stated) return;
  set_all(tree, across, std::to_string(jpeg::thousandths(corrected->x)) + "/1000");
  set_all(tree, down, std::to_string(jpeg::thousandths(corrected->y)) + "/1000");
}

// For places in fractions of the file's picture and of the new one.
class Fractions {
 public:
  Fractions(const jpeg::Derivation& derivation, const jpeg::Affine& places, int width, int height)
      : map_(jpeg::Affine{}.then([&](Point point) {
          const Point moved = places({point.x * derivation.file_width, point.y * derivation.file_height});
          return Point{moved.x / width, moved.y / height};
        })) {}

  const jpeg::Affine& map() const { return map_; }

  bool stay() const {
    const auto stays = [&](Point point) {
      return std::hypot(map_(point).x - point.x, map_(point).y - point.y) < kSlack;
    };
    return stays({0, 0}) && stays({1, 0}) && stays({0, 1});
  }

  // Whether bars lie around the picture.
  bool leave_room() const {
    const Point first = map_({0, 0}), last = map_({1, 1});
    return std::max(std::min(first.x, last.x), std::min(first.y, last.y)) > kSlack ||
           std::min(std::max(first.x, last.x), std::max(first.y, last.y)) < 1 - kSlack;
  }

 private:
  static constexpr double kSlack = 1e-6;

  jpeg::Affine map_;
};

// An area is a centre, and perhaps a size or a diameter. Returns false if it is not wholly in the new
// picture.
bool move_area(XmpNode& area, const jpeg::Affine& map) {
  constexpr double kSlack = 1e-3;
  const XmpNode* unit = area.find("stArea:unit");
  if ((unit && unit->text != "normalized") || area.find("stArea:d")) return false;
  const Point centre = map({number_in(area, "stArea:x"), number_in(area, "stArea:y")});
  Point size =
      area.find("stArea:w") ? Point{number_in(area, "stArea:w"), number_in(area, "stArea:h")} : Point{0, 0};
  if (map.swaps_sides()) std::swap(size.x, size.y);
  size = {size.x * map.scale().x, size.y * map.scale().y};
  const auto fits = [](double middle, double length) {
    return std::abs(middle - 0.5) + length / 2 <= 0.5 + kSlack;
  };
  if (!fits(centre.x, size.x) || !fits(centre.y, size.y)) return false;
  for (const auto& [name, value] :
       {std::pair{"stArea:x", centre.x}, {"stArea:y", centre.y}, {"stArea:w", size.x}, {"stArea:h", size.y}})
    set_all(area, name, value);
  return true;
}

// Those of the Metadata Working Group count in the stored pixels, whatever the orientation.
void correct_regions(XmpNode& regions, const Fractions& fractions, int width, int height) {
  set_all(regions, "stDim:w", width);
  set_all(regions, "stDim:h", height);
  if (fractions.stay()) return;
  regions.remove_if([&](XmpNode& node) {
    XmpNode* area = node.name == "rdf:li" ? node.find("mwg-rs:Area") : nullptr;
    return area && !move_area(*area, fractions.map());
  });
  if (fractions.map().is_turned()) remove_all(regions, {"mwg-rs:Rotation", "apple-fi:AngleInfo"});
}

// Returns false if the picture is no longer a part of the sphere.
bool correct_panorama(XmpNode& tree, const Fractions& fractions, int width, int height) {
  const jpeg::Affine& map = fractions.map();
  if (map.is_turned() || fractions.leave_room()) return false;
  const auto correct_side = [&](const std::string& side, const std::string& edge, int length, double origin,
                                double scale) {
    const std::string part = "GPano:CroppedAreaImage" + side + "Pixels",
                      whole = "GPano:FullPano" + side + "Pixels",
                      start = "GPano:CroppedArea" + edge + "Pixels";
    if (!tree.find(part) && !tree.find(whole) && !tree.find(start)) return true;
    const double factor = length * scale / number_in(tree, part);
    if (!(factor > 0 && std::isfinite(factor))) return false;
    set_all(tree, whole, std::round(number_in(tree, whole) * factor));
    set_all(tree, start, std::round(number_in(tree, start) * factor - origin * length));
    set_all(tree, part, length);
    return true;
  };
  return correct_side("Width", "Left", width, map.origin.x, map.right.x) &&
         correct_side("Height", "Top", height, map.origin.y, map.down.y);
}

void correct_places(XmpNode& tree, const jpeg::Derivation& derivation, int width, int height) {
  const std::optional<Fractions> fractions =
      derivation.places ? std::optional(Fractions(derivation, *derivation.places, width, height))
                        : std::nullopt;
  const bool stay = fractions && fractions->stay();
  if (stay && derivation.keeps_size) return;
  remove_all(tree, {"Iptc4xmpExt:ImageRegion", "acdsee-rs:", "exif:SubjectArea", "exif:SubjectLocation",
                    "GPano:LargestValidInteriorRect"});
  if (!stay) remove_all(tree, {"MP:RegionInfo"});
  if (!fractions) return remove_all(tree, {"mwg-rs:", "GPano:"});
  tree.for_each("mwg-rs:Regions",
                [&](XmpNode& regions) { correct_regions(regions, *fractions, width, height); });
  if (!correct_panorama(tree, *fractions, width, height)) remove_all(tree, {"GPano:"});
}

bool is_a_right(const XmpNode& node) {
  return node.name == "dc:creator" || node.name == "dc:rights" || node.name == "photoshop:Credit" ||
         node.name.starts_with("xmpRights:");
}

bool is_structure(const XmpNode& node) {
  constexpr std::string_view kNames[] = {"rdf:RDF", "rdf:Description", "rdf:about", "rdf:Seq",
                                         "rdf:Bag", "rdf:Alt",         "rdf:li",    "xml:lang"};
  return node.kind == XmpNode::Kind::Instruction || node.name.ends_with(":xmpmeta") ||
         node.name.starts_with("xmlns") || std::ranges::count(kNames, node.name) > 0;
}

}  // namespace

std::string xmp_rights(std::string_view packet) {
  std::optional<XmpNode> tree = XmpNode::parse(packet);
  if (!tree) return "";
  bool names_any = false;
  std::set<std::string> declarations;
  tree->remove_if([&](XmpNode& node) {
    if (!is_a_right(node) && !is_structure(node)) return true;
    names_any |= is_a_right(node);
    if (node.name == "rdf:about") node.text.clear();  // it can be the file's path
    declarations.insert("xmlns:" + node.written_name.substr(0, node.written_name.find(':')));
    return false;
  });
  tree->remove_if([&](const XmpNode& node) {
    return node.name.starts_with("xmlns:") && !declarations.contains(node.name);
  });
  remove_other_pictures(*tree);
  return names_any ? tree->to_text() : "";
}

std::string corrected_xmp(const jpeg::Metadata& metadata, int width, int height) {
  std::optional<XmpNode> parsed = XmpNode::parse(metadata.xmp);
  if (!parsed) return "";
  XmpNode& tree = *parsed;
  remove_other_pictures(tree);
  set_all(tree, "tiff:Orientation", static_cast<int>(metadata.orientation));
  for (const char* name : {"tiff:ImageWidth", "exif:PixelXDimension"}) set_all(tree, name, width);
  for (const char* name : {"tiff:ImageLength", "exif:PixelYDimension"}) set_all(tree, name, height);
  if (metadata.icc_profile.empty())
    remove_all(tree, {"exif:ColorSpace", "photoshop:ICCProfile", "photoshop:ColorMode"});
  correct_resolution(tree, "tiff:XResolution", "tiff:YResolution", metadata.derivation);
  correct_resolution(tree, "exif:FocalPlaneXResolution", "exif:FocalPlaneYResolution", metadata.derivation);
  correct_places(tree, metadata.derivation, width, height);
  return tree.to_text();
}

}  // namespace cudaimage
