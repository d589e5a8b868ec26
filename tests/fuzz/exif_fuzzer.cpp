#include "kernels/jpeg/syntax/exif.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace cudaimage;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Orientation orientation = jpeg::read_exif({data, size}).orientation.value_or(Orientation::Upright);
  test::require(orientation >= Orientation::Upright && orientation <= Orientation::Rotate270,
                "no such orientation");
  const std::vector<uint8_t> written =
      jpeg::write_exif({.orientation = Orientation::Rotate90, .exif = {data, data + size}}, 3, 2);
  test::require(jpeg::read_exif(written).orientation == Orientation::Rotate90,
                "the orientation is not written");
  return 0;
}
