#include "kernels/jpeg/syntax/annotations.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "kernels/color/profile.hpp"
#include "kernels/jpeg/syntax/exif.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {

using namespace std::string_view_literals;

namespace {

// A resource is "8BIM", a number, a name and a sized block. The last two are padded to even lengths.
ByteSpan iptc_among(ByteSpan resources) {
  constexpr size_t kNumberAt = 4, kNameAt = 6, kSizeBytes = 4;
  while (resources.size() > kNameAt) {
    const size_t data_at = kNameAt + round_up<size_t>(resources[kNameAt] + 1, 2) + kSizeBytes;
    if (data_at > resources.size()) break;
    const size_t size =
        size_t(big_endian16(resources, data_at - 4)) << 16 | big_endian16(resources, data_at - 2);
    if (size > resources.size() - data_at) break;
    if (big_endian16(resources, kNumberAt) == kIptcResource) return resources.subspan(data_at, size);
    resources = resources.subspan(std::min(data_at + round_up<size_t>(size, 2), resources.size()));
  }
  return {};
}

// As an attribute or as an element. A search finds it in packets that are not well-formed too, as Pillow
// does.
Orientation orientation_in_xmp(std::string_view packet) {
  constexpr std::string_view kName = "tiff:Orientation";
  const size_t name = packet.find(kName);
  if (name == std::string_view::npos) return Orientation::Upright;
  const size_t value = packet.find_first_not_of(" \t\r\n=\"'>", name + kName.size());
  const bool is_known = value != std::string_view::npos && packet[value] >= '1' && packet[value] <= '8';
  return is_known ? static_cast<Orientation>(packet[value] - '0') : Orientation::Upright;
}

// Viewers ignore any other profile.
bool describes(color::ProfileModel model, ColorSpace space) {
  if (space == ColorSpace::Unknown || (model == color::ProfileModel::Cmyk) != has_inks(space)) return false;
  return model != color::ProfileModel::Grey || space == ColorSpace::Grey;
}

}  // namespace

void Annotations::read(const Segment& segment) {
  ByteSpan fields;
  const auto is = [&](uint8_t code, std::string_view name, size_t least_fields) {
    if (segment.code != code || segment.payload.size() < name.size() + least_fields) return false;
    fields = segment.payload.subspan(name.size());
    return std::equal(name.begin(), name.end(), segment.payload.begin());
  };
  constexpr size_t kJfifFields = 9, kIccFields = 2, kAdobeFields = 7, kExifNameBytes = 6, kTiffMarkBytes = 4;
  if (is(marker::kApp0, "JFIF\0"sv, kJfifFields)) {
    read_jfif(fields);
  } else if (is(marker::kApp1, "Exif\0"sv, 1)) {
    keep_exif(segment.payload);
  } else if (is(marker::kApp1, kXmpName, 1)) {
    if (metadata_.xmp.empty()) metadata_.xmp.assign(fields.begin(), fields.end());
  } else if (is(marker::kApp13, kPhotoshopName, 1)) {
    photoshop_resources_.insert(photoshop_resources_.end(), fields.begin(), fields.end());
  } else if (is(marker::kApp2, "ICC_PROFILE\0"sv, kIccFields)) {
    read_icc_chunk(fields);
  } else if (is(marker::kApp14, "Adobe"sv, kAdobeFields)) {
    adobe_transform_ = fields[kAdobeFields - 1];
  } else if (is(marker::kCom, "CS=ITU601"sv, 0)) {
    limited_range_ = true;
  } else if (is(marker::kApp1, "", kExifNameBytes + kTiffMarkBytes)) {
    const std::string_view mark = as_text(fields).substr(kExifNameBytes, kTiffMarkBytes);
    if (mark == "II*\0"sv || mark == "MM\0*"sv) note(quirks_, Quirk::BrokenExif);  // only its name
  }
}

void Annotations::read_jfif(ByteSpan fields) {
  has_jfif_ = true;
  const bool has_unit = fields[2] != 0;
  int across = big_endian16(fields, 3);
  int down = big_endian16(fields, 5);
  // No picture's pixels are so narrow; a fax's are about 1:2.
  constexpr int kWidestRatio = 4;
  if (across == 0 || down == 0 || std::max(across, down) > kWidestRatio * std::min(across, down)) return;
  // Without a unit the two numbers are the pixel's shape. With one they count pixels, so more means narrower.
  constexpr int kCentimetre = 2;
  if (has_unit && fields[2] <= kCentimetre) {
    metadata_.density_unit = fields[2];
    metadata_.density = {1.0 * across, 1.0 * down};
  }
  if (has_unit) std::swap(across, down);
  const int divisor = std::gcd(across, down);
  metadata_.pixel_aspect_width = across / divisor;
  metadata_.pixel_aspect_height = down / divisor;
}

void Annotations::keep_exif(ByteSpan payload) {
  if (!metadata_.exif.empty()) return;
  metadata_.exif.assign(payload.begin(), payload.end());
  const ExifFacts facts = read_exif(payload);
  if (facts.is_broken) note(quirks_, Quirk::BrokenExif);
  exif_orientation_ = facts.orientation;
  adobe_rgb_ = facts.adobe_rgb;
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
  if (frame.component_count == 2 || (frame.component_count == 4 && frame.lossless && !adobe_transform_))
    return ColorSpace::Unknown;
  if (frame.component_count == 4)
    return adobe_transform_.value_or(0) == 0 ? ColorSpace::Cmyk : ColorSpace::Ycck;
  if (has_jfif_) return ColorSpace::YCbCr;
  if (adobe_transform_) return *adobe_transform_ == 0 ? ColorSpace::Rgb : ColorSpace::YCbCr;
  const bool named_rgb =
      std::ranges::equal(std::span(frame.components).first(3), "RGB"sv, {}, &Component::id);
  return named_rgb || frame.lossless ? ColorSpace::Rgb : ColorSpace::YCbCr;
}

void Annotations::fill_in(Header& header, const Frame& frame) {
  join_icc_chunks();
  header.color_space = color_space(frame);
  header.colorimetry.full_range = !(limited_range_ && has_luma(header.color_space));
  std::vector<uint8_t>& profile = metadata_.icc_profile;
  if (!describes(color::profile_model(profile), header.color_space)) profile.clear();
  if (profile.empty() && adobe_rgb_ && frame.component_count == 3) profile = color::adobe_rgb_profile();
  metadata_.orientation = exif_orientation_ ? *exif_orientation_ : orientation_in_xmp(metadata_.xmp);
  const ByteSpan iptc = iptc_among(photoshop_resources_);
  metadata_.iptc.assign(iptc.begin(), iptc.end());
  header.metadata = std::move(metadata_);
  header.quirks |= quirks_;
}

}  // namespace cudaimage::jpeg
