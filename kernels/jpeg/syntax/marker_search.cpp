#include "kernels/jpeg/syntax/marker_search.hpp"

#include <algorithm>

#include "kernels/jpeg/syntax/markers.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg {
namespace {

// Passes whole blocks that hold no marker but restarts, in a loop that vectorises.
template <size_t kBlock>
[[gnu::always_inline]] inline size_t skip_plain_blocks(const uint8_t* bytes, size_t at, size_t size) {
  constexpr uint8_t kRestartMask = 0xF8;
  const auto all_ones_if = [](bool condition) { return static_cast<uint8_t>(-static_cast<int>(condition)); };
  for (; at + kBlock < size; at += kBlock) {
    uint8_t codes = 0;
#pragma GCC unroll 4
    for (size_t index = 0; index < kBlock; ++index) {
      const uint8_t next = bytes[at + index + 1];
      codes |= next & all_ones_if(bytes[at + index] == marker::kPrefix) &
               all_ones_if((next & kRestartMask) != marker::kRst0);
    }
    if (codes != 0) break;
  }
  return at;
}

bool is_padding_byte(uint8_t byte) {
  return byte == 0 || byte == marker::kPrefix || byte == ' ' || byte == '\r' || byte == '\n';
}

}  // namespace

// This is the only search of a scan on the streaming thread, and memchr would stop at every stuffed byte.
CUDAIMAGE_VECTORIZED size_t plain_bytes(const uint8_t* bytes, size_t size) {
  size_t at = skip_plain_blocks<64>(bytes, skip_plain_blocks<512>(bytes, 0, size), size);
  while (at < size && (bytes[at] != marker::kPrefix || (at + 1 < size && bytes[at + 1] == marker::kStuffing)))
    ++at;
  return at;
}

bool is_padding(ByteSpan bytes) { return std::ranges::all_of(bytes, is_padding_byte); }

bool starts_with_soi(ByteSpan bytes) {
  return bytes.size() >= 2 && bytes[0] == marker::kPrefix && bytes[1] == marker::kSoi;
}

bool starts_with_marker(ByteSpan bytes) {
  return bytes.size() >= 2 && bytes[0] == marker::kPrefix && marker::is_structural(bytes[1]);
}

bool ends_with_eoi(ByteSpan bytes) {
  size_t end = bytes.size();
  while (end > 0 && is_padding_byte(bytes[end - 1])) --end;
  return end >= 2 && bytes[end - 2] == marker::kPrefix && bytes[end - 1] == marker::kEoi;
}

std::optional<PictureRun> last_picture_run(ByteSpan payload) {
  std::optional<size_t> begin;
  size_t last_end = 0;
  int depth = 0;
  for (size_t at = 0; at + 2 <= payload.size(); ++at) {
    if (payload[at] != marker::kPrefix) continue;
    if (payload[at + 1] == marker::kEoi) {
      depth = std::max(depth - 1, 0);
      last_end = at + 2;
    } else if (payload[at + 1] == marker::kSoi &&
               (at + 2 == payload.size() || payload[at + 2] == marker::kPrefix)) {
      if (depth == 0 && !(begin && is_padding(payload.subspan(last_end, at - last_end)))) begin = at;
      ++depth;
    }
  }
  if (!begin || (depth == 0 && !ends_with_eoi(payload))) return std::nullopt;
  return PictureRun{*begin, depth > 0};
}

}  // namespace cudaimage::jpeg
