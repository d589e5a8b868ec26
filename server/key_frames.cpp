#include "server/key_frames.hpp"

#include <cstring>

namespace cudaimage::server {
namespace {

struct Outline {
  bool is_key = false, is_skipped_leading = false, has_recovery_point = false;
};

// From the NAL units up to the first slice: table 7-1 of H.264, and of H.265.
Outline outline_of(std::span<const uint8_t> bytes, bool is_h264) {
  constexpr uint8_t kStartCode[] = {0, 0, 1};
  constexpr uint8_t kRecoveryPoint = 6, kStartsPicture = 0x80;
  Outline outline;
  while (const auto* start = static_cast<const uint8_t*>(memmem(bytes.data(), bytes.size(), kStartCode, 3))) {
    bytes = bytes.subspan(start + 3 - bytes.data());
    if (bytes.size() < 3) break;
    const int type = is_h264 ? bytes[0] & 31 : bytes[0] >> 1 & 63;
    const uint8_t first = bytes[is_h264 ? 1 : 2];
    const auto is_among = [type](int least, int most) { return type >= least && type <= most; };
    outline.has_recovery_point |= type == (is_h264 ? 6 : 39) && first == kRecoveryPoint;
    if (is_h264 ? !is_among(1, 5) : !is_among(0, 31)) continue;
    outline.is_key = (is_h264 ? type == 5 : is_among(16, 21)) && (first & kStartsPicture) != 0;
    outline.is_skipped_leading = !is_h264 && is_among(8, 9);
    break;
  }
  return outline;
}

}  // namespace

void KeyFrameGate::restart() {
  is_open_ = false;
  suspect_frames_ = 0;
}

void KeyFrameGate::note_loss() {
  is_open_ = false;
  suspect_frames_ = 2;
}

bool KeyFrameGate::admits(std::span<const uint8_t> frame, bool is_intra) {
  if (suspect_frames_ > 0) {
    --suspect_frames_;
    return false;
  }
  const Outline outline = outline_of(frame, is_h264_);
  if (outline.is_key) skips_leading_frames_ = !is_open_;
  is_open_ |= outline.is_key || (!is_strict_ && (is_intra || outline.has_recovery_point));
  return is_open_ && !(skips_leading_frames_ && outline.is_skipped_leading);
}

}  // namespace cudaimage::server
