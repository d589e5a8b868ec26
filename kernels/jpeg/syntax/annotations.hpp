#pragma once

#include <optional>
#include <vector>

#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// Gathers what the application segments and comments of a header say. Nothing in them makes a file unusable.
class Annotations {
 public:
  void read(const Segment& segment);

  // Sets the colour space, the range and the metadata, and adds to the quirks.
  void fill_in(Header& header, const Frame& frame);

 private:
  void read_jfif(ByteSpan fields);
  void keep_exif(ByteSpan payload);
  void read_icc_chunk(ByteSpan fields);
  void join_icc_chunks();
  ColorSpace color_space(const Frame& frame) const;

  Metadata metadata_;
  QuirkSet quirks_;
  std::optional<Orientation> exif_orientation_;
  bool has_jfif_ = false, adobe_rgb_ = false, limited_range_ = false;
  std::optional<uint8_t> adobe_transform_;
  std::vector<std::optional<ByteSpan>> icc_chunks_;
  bool icc_broken_ = false;
  std::vector<uint8_t> photoshop_resources_;
};

}  // namespace cudaimage::jpeg
