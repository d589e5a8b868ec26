#include "kernels/jpeg/syntax/tiff.hpp"

#include <algorithm>

namespace cudaimage::jpeg {
namespace {

constexpr size_t kHeaderBytes = 8, kCountBytes = 2, kFieldBytes = 12;

}  // namespace

TiffDirectory::TiffDirectory(std::span<const uint8_t> tiff, size_t pointer_at) : tiff_(tiff) {
  constexpr uint32_t kMagic = 42;
  if (tiff.size() < kHeaderBytes || tiff[0] != tiff[1] || (tiff[0] != 'I' && tiff[0] != 'M')) return;
  const size_t directory = number(pointer_at, 4);
  if (number(2, 2) != kMagic || directory == 0 || directory > tiff.size() - kCountBytes) return;
  const size_t stated_count = number(directory, kCountBytes);
  first_field_ = directory + kCountBytes;
  field_count_ = std::min(stated_count, (tiff.size() - first_field_) / kFieldBytes);
  whole_ = field_count_ == stated_count;
}

TiffDirectory TiffDirectory::next() const {
  return {tiff_, whole_ ? first_field_ + field_count_ * kFieldBytes : tiff_.size()};
}

std::optional<TiffDirectory::Field> TiffDirectory::find(uint32_t tag) const {
  for (size_t index = 0; index < field_count_; ++index) {
    const size_t field = first_field_ + index * kFieldBytes;
    if (number(field, 2) == tag) return Field{number(field + 2, 2), number(field + 4, 4), field + 8};
  }
  return std::nullopt;
}

uint32_t TiffDirectory::number(size_t at, size_t bytes) const {
  if (at > tiff_.size() || bytes > tiff_.size() - at) return 0;
  const bool big_endian = tiff_[0] == 'M';
  uint32_t value = 0;
  for (size_t index = 0; index < bytes; ++index) {
    value = value << 8 | tiff_[at + (big_endian ? index : bytes - 1 - index)];
  }
  return value;
}

}  // namespace cudaimage::jpeg
