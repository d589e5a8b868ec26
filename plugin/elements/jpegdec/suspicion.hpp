#pragma once

#include <algorithm>
#include <bitset>

#include "kernels/jpeg/decode/decode.hpp"

namespace cudaimage::plugin {

// Tells the frames that show no damage, but whose pixels may lie in the wrong places. Stray bytes are a
// camera's habit if its other frames have them too. Used by one thread at a time, in the order of the frames.
class Suspicion {
 public:
  bool judge(const jpeg::Header& header, const jpeg::DecodeReport& report) {
    const bool has_leftover = report.leftover != jpeg::Leftover::None;
    const bool is_habit = 2 * recent_leftovers_.count() >= std::min(frames_, recent_leftovers_.size());
    if (report.damage.empty()) {
      (recent_leftovers_ <<= 1)[0] = report.leftover == jpeg::Leftover::Bytes;
      ++frames_;
    }
    return changes_orientation(header) || report.leftover == jpeg::Leftover::Blocks ||
           (has_leftover && !is_habit);
  }

 private:
  // Only a header with a fault is suspected of that.
  bool changes_orientation(const jpeg::Header& header) {
    if (!orientation_ ||
        !(has(header.quirks, jpeg::Quirk::BrokenExif) || has(header.quirks, jpeg::Quirk::SpareBytes)))
      orientation_ = header.metadata.orientation;
    return header.metadata.orientation != orientation_;
  }

  std::bitset<16> recent_leftovers_;
  size_t frames_ = 0;
  std::optional<jpeg::Orientation> orientation_;
};

}  // namespace cudaimage::plugin
