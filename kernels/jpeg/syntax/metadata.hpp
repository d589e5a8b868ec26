#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/flips.hpp"
#include "kernels/jpeg/syntax/derivation.hpp"

namespace cudaimage::jpeg {

// How the payloads of XMP's and of IPTC's segments begin. IPTC is one of Photoshop's resources.
inline constexpr std::string_view kXmpName{"http://ns.adobe.com/xap/1.0/\0", 29};
inline constexpr std::string_view kPhotoshopName{"Photoshop 3.0\0", 14};
inline constexpr int kIptcResource = 0x0404;

// What a file says besides its pixels, as far as it travels from the decoder to the encoder.
struct Metadata {
  Orientation orientation = Orientation::Upright;
  std::vector<uint8_t> icc_profile{};
  int pixel_aspect_width = 1, pixel_aspect_height = 1;
  std::vector<uint8_t> exif{};  // from "Exif" on
  std::string xmp{};
  std::vector<uint8_t> iptc{};  // the datasets
  int density_unit = 0;         // JFIF's: 1 is the inch, and 2 the centimetre
  Point density{0, 0};
  Derivation derivation{};  // for the encoder

  bool operator==(const Metadata&) const = default;
};

}  // namespace cudaimage::jpeg
