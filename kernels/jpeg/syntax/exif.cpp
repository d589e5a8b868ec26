#include "kernels/jpeg/syntax/exif.hpp"

#include "kernels/jpeg/syntax/tiff.hpp"

namespace cudaimage::jpeg {

std::optional<Orientation> read_exif_orientation(ByteSpan tiff) {
  constexpr uint32_t kOrientationTag = 0x112, kShortType = 3, kLongType = 4;
  const TiffDirectory directory(tiff);
  const std::optional<TiffDirectory::Field> field = directory.find(kOrientationTag);
  if (!field) return directory.whole() ? std::optional(Orientation::Upright) : std::nullopt;
  if (field->type != kShortType && field->type != kLongType) return std::nullopt;
  const uint32_t value = directory.number(field->value_at, field->type == kLongType ? 4 : 2);
  if (value > static_cast<uint32_t>(Orientation::Rotate270)) return std::nullopt;
  // Cameras without a tilt sensor write 0.
  return value == 0 ? Orientation::Upright : static_cast<Orientation>(value);
}

}  // namespace cudaimage::jpeg
