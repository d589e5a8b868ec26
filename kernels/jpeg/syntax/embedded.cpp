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

bool is_base64(uint8_t letter) {
  const auto within = [letter](char first, char last) { return letter >= first && letter <= last; };
  return within('A', 'Z') || within('a', 'z') || within('/', '9') || letter == '+' || letter == '-' ||
         letter == '_';
}

}  // namespace

bool holds_picture_file(ByteSpan bytes) {
  // Some makers overwrite the first byte of the SOI.
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == marker::kSoi && starts_with_segments(bytes.subspan(at + 1))) return true;
  }
  constexpr std::string_view kSignatures[] = {"\x89PNG\r\n", "GIF87a",  "GIF89a",  "WEBPVP8",
                                              "jP  \r\n",    "ftyphei", "ftypavi", "ftypmif"};
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return std::ranges::any_of(kSignatures, [text](std::string_view signature) {
    return text.find(signature) != std::string_view::npos;
  });
}

// A run goes on after the end of a line that is longer than any word, and past the zeros of UTF-16.
bool holds_encoded_data(ByteSpan text) {
  constexpr size_t kLongestWord = 39, kLongestRun = 160;
  size_t run = 0, line = 0;
  for (const uint8_t letter : text) {
    if (is_base64(letter)) {
      ++line;
      if (++run > kLongestRun) return true;
    } else if (letter != 0) {
      if (letter > ' ' || (line > 0 && line <= kLongestWord)) run = 0;
      line = 0;
    }
  }
  return holds_picture_file(text);
}

}  // namespace cudaimage::jpeg
