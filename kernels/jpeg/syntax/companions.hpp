#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cudaimage::jpeg {

// The further pictures that a photo announces as part of its own file: previews, gain maps, depth maps.
class Companions {
 public:
  // Reads the payload of an APP1 or APP2 segment, which may be of any kind, or broken.
  void read_segment(std::span<const uint8_t> payload);

  bool any() const { return !mpf_sizes_.empty() || xmp_pictures_ > 0; }

  // Whether the next picture in the stream, of `size` bytes, is one of them. Editors strip the pictures and
  // leave the announcement, so that alone is not enough.
  bool claim(uint64_t size, bool has_exif);

 private:
  void read_mpf_index(std::span<const uint8_t> tiff);

  std::vector<uint32_t> mpf_sizes_;
  int xmp_pictures_ = 0;
  bool one_claimed_ = false;
};

}  // namespace cudaimage::jpeg
