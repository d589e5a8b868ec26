#include "kernels/jpeg/syntax/companions.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "kernels/jpeg/syntax/tiff.hpp"

#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {
namespace {

using namespace std::string_view_literals;

int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

}  // namespace

void Companions::read_segment(std::span<const uint8_t> payload) {
  const std::string_view text = as_text(payload);
  constexpr std::string_view kMpf = "MPF\0"sv;
  if (text.starts_with(kMpf)) read_mpf_index(payload.subspan(kMpf.size()));
  if (text.starts_with("http://ns.adobe.com/xap/1.0/")) {
    // Android's container directory lists the photo itself first.
    xmp_pictures_ = std::max(0, occurrences(text, R"(Item:Mime="image/jpeg")") - 1);
  }
}

// CIPA DC-007: a TIFF directory, whose tag B002 points to 16 bytes for each picture, the photo first.
void Companions::read_mpf_index(std::span<const uint8_t> tiff) {
  constexpr uint32_t kEntriesTag = 0xB002;
  constexpr size_t kEntryBytes = 16;
  const TiffDirectory directory(tiff);
  const std::optional<TiffDirectory::Field> field = directory.find(kEntriesTag);
  if (!field) return;
  const size_t entries = directory.number(field->value_at, 4);
  const size_t end = std::min(tiff.size(), entries + field->count);
  mpf_sizes_.clear();
  for (size_t entry = entries + kEntryBytes; entry + kEntryBytes <= end; entry += kEntryBytes) {
    mpf_sizes_.push_back(directory.number(entry + 4, 4));
  }
}

bool Companions::claim(uint64_t size, bool has_exif) {
  if (mpf_sizes_.empty())
    return !has_exif && std::exchange(xmp_pictures_, std::max(0, xmp_pictures_ - 1)) > 0;
  // Some writers count padding in a size, and some get all sizes but the first wrong.
  constexpr uint64_t kPadding = 16;
  const auto listed =
      std::ranges::find_if(mpf_sizes_, [&](uint64_t stated) { return stated - size <= kPadding; });
  if (listed == mpf_sizes_.end() && !one_claimed_) return false;
  mpf_sizes_.erase(listed == mpf_sizes_.end() ? mpf_sizes_.begin() : listed);
  xmp_pictures_ = std::max(0, xmp_pictures_ - 1);
  return one_claimed_ = true;
}

}  // namespace cudaimage::jpeg
