// Reads the value of one key. A mistake is a std::invalid_argument that says what is wanted.
#pragma once

#include <libsoup/soup.h>

#include <cmath>
#include <tuple>

#include "engine/geometry/shapes.hpp"
#include "server/common.hpp"
#include "server/key_file.hpp"

namespace cudaimage::server {

inline void require(bool condition, const std::string& wanted) {
  if (!condition) throw std::invalid_argument(wanted);
}

inline int integer(const std::string& text, int least, int most) {
  gint64 result = 0;
  require(g_ascii_string_to_signed(text.c_str(), 10, least, most, &result, nullptr),
          "Give a whole number from " + std::to_string(least) + " to " + std::to_string(most) + ".");
  return static_cast<int>(result);
}

// NaN, unless all of the text is a number.
inline double to_number(const std::string& text) {
  gchar* end = nullptr;
  const double result = g_ascii_strtod(text.c_str(), &end);
  return text.empty() || *end ? NAN : result;
}

inline double number(const std::string& text, double least, double most) {
  const double result = to_number(text);
  require(result >= least && result <= most,
          "Give a number from " + number_text(least) + " to " + number_text(most) + ".");
  return result;
}

// The meaning of one of some words, in any letter case.
inline std::string choice(const std::string& text,
                          std::initializer_list<std::pair<const char*, const char*>> meanings) {
  std::string words;
  for (const auto& [word, meaning] : meanings) {
    if (lower_case(text) == word) return meaning;
    words += (words.empty() ? "" : ", ") + std::string(word);
  }
  throw std::invalid_argument("Give one of: " + words + ".");
}

inline bool boolean(const std::string& text) {
  return choice(text, {{"true", "1"}, {"false", ""}, {"yes", "1"}, {"no", ""}, {"on", "1"}, {"off", ""}}) ==
         "1";
}

// True is 1.
inline double boolean_or_number(const std::string& text, double most) {
  try {
    return std::isnan(to_number(text)) ? boolean(text) : number(text, 0, most);
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument("Give true, false or a number from 0 to " + number_text(most) + ".");
  }
}

// 640 stands for 640x640.
inline std::pair<int, int> box(const std::string& text) {
  const std::vector<std::string> sides = split(text, "xX");
  require(sides.size() == 1 || sides.size() == 2, "Give the longer side, or WIDTHxHEIGHT.");
  return {integer(sides.front(), 1, 65535), integer(sides.back(), 1, 65535)};
}

// `kind` is what a message calls one of them.
inline std::string regions(const std::string& text, const std::string& kind) {
  constexpr size_t kMostRegions = 64;
  constexpr double kEdge = 1 + 1e-9;
  const std::vector<std::string> parts = split(text, ";");
  require(!parts.empty() && parts.size() <= kMostRegions,
          "Give 1 to 64 " + lower_case(kind) + "s, as x,y,width,height or as corners, with ; between them.");
  std::string result;
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string which = kind + " " + std::to_string(index + 1);
    std::vector<double> numbers;
    for (const std::string& field : split(parts[index], ",")) {
      const double number = to_number(field);
      result += (numbers.empty() ? (index ? ";" : "") : ",") + number_text(number);
      numbers.push_back(number);
    }
    require(numbers.size() >= 4 && numbers.size() % 2 == 0 &&
                std::ranges::count(parts[index], ',') + 1 == std::ssize(numbers),
            which + " is not x,y,width,height, nor the x,y of three or more corners.");
    const char* fault = Shapes().add(numbers);
    require(numbers.size() > 4 ||
                (!fault && numbers[0] + numbers[2] <= kEdge && numbers[1] + numbers[3] <= kEdge),
            which + " is not inside the picture. Give fractions of it, as in 0.5,0,0.5,0.25.");
    if (fault) throw std::invalid_argument(which + " " + fault + ".");
  }
  return result;
}

// A path that is not absolute starts at `folder`.
inline std::string path_in(const std::string& folder, const std::string& path) {
  return folder.empty() || path.starts_with('/') ? path : folder + "/" + path;
}

// Takes the login out of a URL, so that no library has it to quote.
inline void locate(Source& source, const std::string& text, const std::string& folder) {
  require(!text.empty(), "Give a URL, a device or a file.");
  if (text.find("://") == std::string::npos) {
    source.kind = text.starts_with("/dev/") ? Source::Kind::Device : Source::Kind::File;
    source.location = path_in(folder, text);
    return;
  }
  const auto flags = static_cast<GUriFlags>(SOUP_HTTP_URI_FLAGS | G_URI_FLAGS_PARSE_RELAXED);
  g_autoptr(GUri) url = g_uri_parse(text.c_str(), flags, nullptr);
  require(url && g_uri_get_host(url) && *g_uri_get_host(url),
          "This URL is malformed. Write / ? # and % in a password as %2F %3F %23 and %25.");
  const std::string scheme = g_uri_get_scheme(url);
  const bool is_http = scheme == "http" || scheme == "https";
  require(is_http || scheme == "rtsp" || scheme == "rtsps", "A URL begins with http, https, rtsp or rtsps.");
  source.kind = is_http ? Source::Kind::Http : Source::Kind::Rtsp;
  source.location = take_string(g_uri_to_string_partial(url, G_URI_HIDE_USERINFO));
  if (!g_uri_get_user(url)) return;
  source.user = g_uri_get_user(url);
  source.password = g_uri_get_password(url) ? g_uri_get_password(url) : "";
}

// The host of "host", "host:port" or "[address]:port", as names are compared. Empty if it is none of these.
inline std::string host_of(const std::string& text) {
  const ObjectPtr<GSocketConnectable> address(g_network_address_parse(text.c_str(), 0, nullptr));
  std::string host =
      address ? lower_case(g_network_address_get_hostname(G_NETWORK_ADDRESS(address.get()))) : "";
  if (host.ends_with('.')) host.pop_back();
  return host;
}

}  // namespace cudaimage::server
