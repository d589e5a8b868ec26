#include "kernels/jpeg/syntax/exif.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace cudaimage;
using jpeg::Orientation;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Orientation orientation = jpeg::read_exif_orientation({data, size}).value_or(Orientation::Upright);
  test::require(orientation >= Orientation::Upright && orientation <= Orientation::Rotate270,
                "no such orientation");
  return 0;
}
