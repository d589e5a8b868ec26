#include "kernels/jpeg/syntax/embedded.hpp"

#include <algorithm>

#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

// Two segments, each with a marker after it, do not occur by chance.
bool starts_with_segments(ByteSpan bytes) {
  constexpr size_t kHeadBytes = 4;
  for (int count = 0; count < 2; ++count) {
    if (bytes.size() < kHeadBytes || !starts_with_marker(bytes)) return false;
    bytes = bytes.subspan(std::min<size_t>(2 + big_endian16(bytes, 2), bytes.size()));
  }
  return starts_with_marker(bytes);
}

bool is_hexadecimal(uint8_t letter) {
  return (letter >= '0' && letter <= '9') || ((letter | ' ') >= 'a' && (letter | ' ') <= 'f');
}

// A long stretch of ASCII whose words are all too long for any language. Zeros are those of UTF-16.
bool holds_long_words(ByteSpan text) {
  constexpr size_t kShortestLine = 16, kLongestRun = 160;
  size_t run = 0, word = 0, changes = 0;
  uint8_t last = 0;
  for (const uint8_t letter : text) {
    if (letter > ' ' && letter <= '~') {
      ++word;
      ++run;
      changes += letter >= 'A' && letter <= 'Z' && last >= 'a' && last <= 'z';
      last = letter;
      // A URL is as long, but seldom changes its case.
      if (run > kLongestRun && 16 * changes > run) return true;
    } else if (letter != 0) {
      if (letter > '~' || (word > 0 && word < kShortestLine)) run = changes = 0;
      word = 0;
    }
  }
  return false;
}

// Bytes as numbers, or a plain picture in Base64, which changes its case too seldom for the above.
bool holds_digits(ByteSpan text) {
  constexpr size_t kLongestRun = 160;
  size_t digits = 0, alphanumerics = 0;
  for (const uint8_t letter : text) {
    const bool is_gap = letter <= ' ' || letter == ',';
    const bool is_base64 = is_hexadecimal(letter) || ((letter | ' ') >= 'a' && (letter | ' ') <= 'z') ||
                           letter == '+' || letter == '/';
    digits = is_hexadecimal(letter) ? digits + 1 : (is_gap ? digits : 0);
    alphanumerics =
        is_base64 ? alphanumerics + 1 : (letter == 0 || letter == '\r' || letter == '\n' ? alphanumerics : 0);
    if (std::max(digits, alphanumerics) > kLongestRun) return true;
  }
  return false;
}

}  // namespace

bool holds_picture_file(ByteSpan bytes) {
  // Some makers overwrite the first byte of the SOI.
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == marker::kSoi && starts_with_segments(bytes.subspan(at + 1))) return true;
  }
  constexpr std::string_view kSignatures[] = {"\x89PNG\r\n", "GIF87a",  "GIF89a",  "WEBPVP8",
                                              "jP  \r\n",    "ftyphei", "ftypavi", "ftypmif"};
  const std::string_view text = as_text(bytes);
  return std::ranges::any_of(kSignatures, [text](std::string_view signature) {
    return text.find(signature) != std::string_view::npos;
  });
}

bool holds_encoded_data(ByteSpan text) {
  return holds_long_words(text) || holds_digits(text) || holds_picture_file(text);
}

}  // namespace cudaimage::jpeg
