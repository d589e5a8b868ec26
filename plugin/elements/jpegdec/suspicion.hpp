#pragma once

#include <algorithm>
#include <bitset>
#include <utility>

#include "kernels/jpeg/decode/decode.hpp"
#include "plugin/base/splitter.hpp"

namespace cudaimage::plugin {

// Tells the frames that show no damage, but whose pixels may lie in the wrong places. Stray bytes are a
// camera's habit if its other frames have them too. Used by one thread at a time, in the order of the frames.
class Suspicion {
 public:
  bool judge(const CodedFrame& frame, const jpeg::DecodeReport& report) {
    const jpeg::Header& header = frame.pictures[0].header;
    const bool is_stray = may_be_a_thumbnail(frame) || frame.may_be_a_preview;
    const bool has_leftover = report.leftover != jpeg::Leftover::None;
    const bool is_habit = 2 * recent_leftovers_.count() >= std::min(frames_, recent_leftovers_.size());
    if (report.damage.empty()) {
      (recent_leftovers_ <<= 1)[0] = report.leftover == jpeg::Leftover::Bytes;
      ++frames_;
    }
    return is_stray || changes_orientation(header) || report.leftover == jpeg::Leftover::Blocks ||
           (has_leftover && !is_habit);
  }

 private:
  // What is left of a frame that has lost its start. It lacks that frame's orientation, and may have bars.
  bool may_be_a_thumbnail(const CodedFrame& frame) {
    constexpr int kMostPixels = 640 * 480;
    const jpeg::Header& header = frame.pictures[0].header;
    const int64_t pixels = int64_t{header.width} * header.height;
    const bool could_be = frame.follows_binary_data && header.metadata.exif.empty() && pixels <= kMostPixels;
    if (!could_be) usual_pixels_ = pixels;
    return could_be &&
           (usual_pixels_ > 0 ? pixels < usual_pixels_ : std::exchange(last_pixels_, pixels) != pixels);
  }

  // Only a header with a fault is suspected of that.
  bool changes_orientation(const jpeg::Header& header) {
    if (!orientation_ ||
        !(has(header.quirks, jpeg::Quirk::BrokenExif) || has(header.quirks, jpeg::Quirk::SpareBytes)))
      orientation_ = header.metadata.orientation;
    return header.metadata.orientation != orientation_;
  }

  std::bitset<16> recent_leftovers_;
  size_t frames_ = 0;
  int64_t usual_pixels_ = 0, last_pixels_ = 0;  // the second while every frame has followed binary data
  std::optional<Orientation> orientation_;
};

}  // namespace cudaimage::plugin
