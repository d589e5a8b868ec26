// The marker parser: the header, and the layout of the scans that the kernels rely on.
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/syntax/mender.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace cudaimage;
using test::require;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint64_t kMaxPixels = 1 << 18;
  static jpeg::FileLayout layout;
  static jpeg::Mender mender;  // with the tables of earlier inputs
  const std::vector<uint8_t> mended = mender.mend({data, size}).file;
  const std::span<const uint8_t> file = mended.empty() ? std::span(data, size) : mended;
  jpeg::Header header;
  try {
    header = jpeg::read_header(file, kMaxPixels);
  } catch (const UnusableFile&) {
    return 0;
  }
  require(header.width > 0 && header.height > 0 && uint64_t(header.width) * header.height <= kMaxPixels,
          "a size out of range");
  layout.read(file, jpeg::FileLayout::Search::Here);
  require(layout.frame.width == header.width && layout.frame.height == header.height, "the size changed");
  size_t offset = header.scan_offset;
  for (const jpeg::Stretch& stretch : layout.stretches) {
    require(stretch.offset >= offset && stretch.data_bytes <= stretch.size, "stretches overlap");
    offset = stretch.offset + stretch.size;
  }
  require(offset <= file.size(), "a stretch lies outside the file");
  int components = 0;
  for (const jpeg::ScanLayout& scan : layout.scans) components += scan.scan.component_count;
  require(!header.is_quick || components == layout.frame.component_count, "a component is not decoded once");
  return 0;
}
