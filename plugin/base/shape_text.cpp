#include "plugin/base/shape_text.hpp"

#include <glib.h>

#include <memory>

namespace cudaimage::plugin {

std::vector<std::string> split(std::string_view text, const char* separators) {
  const std::unique_ptr<gchar*, void (*)(gchar**)> parts(
      g_strsplit_set(std::string(text).c_str(), separators, -1), g_strfreev);
  std::vector<std::string> stripped;
  for (gchar** part = parts.get(); *part; ++part) stripped.emplace_back(g_strstrip(*part));
  return stripped;
}

Shapes parse_shapes(std::string_view text, const char* property, const char* consequence) {
  Shapes shapes;
  for (const std::string& shape : split(text, ";")) {
    if (shape.empty()) continue;
    const auto refusal = [&](const std::string& cause) {
      return std::invalid_argument(std::string(consequence) + ", since \"" + shape + "\" in " + property +
                                   " " + cause);
    };
    std::vector<double> numbers;
    for (const std::string& number : split(shape, ",")) {
      gchar* end = nullptr;
      numbers.push_back(g_ascii_strtod(number.c_str(), &end));
      if (number.empty() || *end != '\0') throw refusal("has \"" + number + "\" in place of a number");
    }
    if (const char* fault = shapes.add(numbers)) throw refusal(fault);
  }
  return shapes;
}

}  // namespace cudaimage::plugin
