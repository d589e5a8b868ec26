#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace cudaimage::jpeg {

// A directory of the TIFF data in an EXIF or MPF segment. It takes any bytes, and stays within them.
class TiffDirectory {
 public:
  struct Field {
    uint32_t type, count;
    size_t value_at;  // four bytes: the value if it fits them, else its offset
  };

  explicit TiffDirectory(std::span<const uint8_t> tiff) : TiffDirectory(tiff, 4) {}  // the first
  TiffDirectory next() const;

  // Whether the header is sound and all the fields are there.
  bool whole() const { return whole_; }
  // Among the fields that are there.
  std::optional<Field> find(uint32_t tag) const;
  // In the data's byte order; 0 past its end.
  uint32_t number(size_t at, size_t bytes) const;

 private:
  TiffDirectory(std::span<const uint8_t> tiff, size_t pointer_at);

  std::span<const uint8_t> tiff_;
  size_t first_field_ = 0, field_count_ = 0;
  bool whole_ = false;
};

}  // namespace cudaimage::jpeg
