#include "kernels/jpeg/syntax/annotations.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "kernels/jpeg/syntax/exif.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {

using namespace std::string_view_literals;

void Annotations::read(const Segment& segment) {
  ByteSpan fields;
  const auto is = [&](uint8_t code, std::string_view name, size_t least_fields) {
    if (segment.code != code || segment.payload.size() < name.size() + least_fields) return false;
    fields = segment.payload.subspan(name.size());
    return std::equal(name.begin(), name.end(), segment.payload.begin());
  };
  constexpr size_t kJfifFields = 9, kIccFields = 2, kAdobeFields = 7;
  if (is(marker::kApp0, "JFIF\0"sv, kJfifFields)) {
    read_jfif(fields);
  } else if (is(marker::kApp1, "Exif\0"sv, 1)) {
    read_exif(fields.subspan(1));
  } else if (is(marker::kApp2, "ICC_PROFILE\0"sv, kIccFields)) {
    read_icc_chunk(fields);
  } else if (is(marker::kApp14, "Adobe"sv, kAdobeFields)) {
    adobe_transform_ = fields[kAdobeFields - 1];
  } else if (is(marker::kCom, "CS=ITU601"sv, 0)) {
    limited_range_ = true;
  }
}

void Annotations::read_jfif(ByteSpan fields) {
  has_jfif_ = true;
  const bool has_unit = fields[2] != 0;
  int across = big_endian16(fields, 3);
  int down = big_endian16(fields, 5);
  if (across == 0 || down == 0) return;
  // Without a unit the two numbers are the pixel's shape. With one they count pixels, so more means narrower.
  if (has_unit) std::swap(across, down);
  const int divisor = std::gcd(across, down);
  metadata_.pixel_aspect_width = across / divisor;
  metadata_.pixel_aspect_height = down / divisor;
}

void Annotations::read_exif(ByteSpan tiff) {
  if (std::exchange(has_exif_, true)) return;
  const std::optional<Orientation> orientation = read_exif_orientation(tiff);
  if (!orientation) note(quirks_, Quirk::BrokenExif);
  metadata_.orientation = orientation.value_or(Orientation::Upright);
}

void Annotations::read_icc_chunk(ByteSpan fields) {
  const size_t number = fields[0], count = fields[1];
  if (icc_chunks_.empty()) icc_chunks_.resize(count);
  if (count != icc_chunks_.size() || number == 0 || number > count || icc_chunks_[number - 1]) {
    icc_broken_ = true;
    return;
  }
  icc_chunks_[number - 1] = fields.subspan(2);
}

void Annotations::join_icc_chunks() {
  std::vector<uint8_t>& profile = metadata_.icc_profile;
  for (const std::optional<ByteSpan>& chunk : icc_chunks_) {
    if (chunk) profile.insert(profile.end(), chunk->begin(), chunk->end());
    icc_broken_ |= !chunk;
  }
  if (!icc_broken_) return;
  profile.clear();
  note(quirks_, Quirk::BrokenIccProfile);
}

// JPEG itself names no colour space. These are libjpeg's conventions.
ColorSpace Annotations::color_space(const Frame& frame) const {
  if (frame.component_count == 1) return ColorSpace::Grey;
  if (frame.component_count == 4)
    return adobe_transform_.value_or(0) == 0 ? ColorSpace::Cmyk : ColorSpace::Ycck;
  if (has_jfif_) return ColorSpace::YCbCr;
  if (adobe_transform_) return *adobe_transform_ == 0 ? ColorSpace::Rgb : ColorSpace::YCbCr;
  const bool named_rgb =
      std::ranges::equal(std::span(frame.components).first(3), "RGB"sv, {}, &Component::id);
  return named_rgb ? ColorSpace::Rgb : ColorSpace::YCbCr;
}

void Annotations::fill_in(Header& header, const Frame& frame) {
  join_icc_chunks();
  header.color_space = color_space(frame);
  header.full_range = !(limited_range_ && has_luma(header.color_space));
  header.metadata = std::move(metadata_);
  header.quirks |= quirks_;
}

}  // namespace cudaimage::jpeg
