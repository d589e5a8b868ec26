#include "kernels/jpeg/decode/exif.hpp"

namespace cudaimage::jpeg {

std::optional<Orientation> read_exif_orientation(ByteSpan tiff) {
  constexpr size_t kHeaderBytes = 8, kCountBytes = 2, kEntryBytes = 12, kValueOffset = 8;
  constexpr uint32_t kTiffMagic = 42, kOrientationTag = 0x112, kShortType = 3, kLongType = 4;
  if (tiff.size() < kHeaderBytes || tiff[0] != tiff[1] || (tiff[0] != 'I' && tiff[0] != 'M'))
    return std::nullopt;
  const bool big_endian = tiff[0] == 'M';
  const auto number = [&](size_t offset, size_t bytes) {
    uint32_t value = 0;
    for (size_t index = 0; index < bytes; ++index) {
      value = value << 8 | tiff[offset + (big_endian ? index : bytes - 1 - index)];
    }
    return value;
  };

  const size_t directory = number(4, 4);
  if (number(2, 2) != kTiffMagic || directory > tiff.size() - kCountBytes) return std::nullopt;
  const size_t entry_count = number(directory, kCountBytes);
  for (size_t index = 0; index < entry_count; ++index) {
    const size_t entry = directory + kCountBytes + index * kEntryBytes;
    if (entry + kEntryBytes > tiff.size()) return std::nullopt;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint32_t type = number(entry + 2, 2);
    const uint32_t value = number(entry + kValueOffset, type == kLongType ? 4 : 2);
    if ((type != kShortType && type != kLongType) || value > static_cast<uint32_t>(Orientation::Rotate270)) {
      return std::nullopt;
    }
    // Cameras without a tilt sensor write 0.
    return value == 0 ? Orientation::Upright : static_cast<Orientation>(value);
  }
  return Orientation::Upright;
}

}  // namespace cudaimage::jpeg
