// An XMP packet as a tree, parsed by Expat.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cudaimage {

// An element, an attribute or a piece of text. RDF can write a property as either of the first two.
struct XmpNode {
  enum class Kind { Element, Attribute, Text, Instruction };

  Kind kind = Kind::Element;
  std::string written_name{};
  std::string name{};  // with the usual prefix of its namespace, if we know that one
  std::string text{};  // of an element, only if it has no other inside
  std::vector<XmpNode> children{};

  // The root has no name, and no comment is kept. Nothing if the packet is not well-formed.
  static std::optional<XmpNode> parse(std::string_view packet);
  std::string to_text() const;

  // These look at any depth.
  XmpNode* find(std::string_view wanted);
  void for_each(std::string_view wanted, const std::function<void(XmpNode&)>& visit);
  void remove_if(const std::function<bool(XmpNode&)>& is_unwanted);
};

}  // namespace cudaimage
