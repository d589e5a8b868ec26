#include <algorithm>

#include "kernels/jpeg/libjpeg.hpp"
#include "tests/kernels/encode/fixture.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

// What libjpeg-turbo reads from a file's header.
struct Segments {
  std::array<int, 3> unit_and_density;
  Bytes exif, icc_profile;
};

Segments read_segments(const Bytes& file) {
  jpeg::Decompressor reader;
  reader.call(jpeg_mem_src, file.data(), file.size());
  for (int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2}) reader.call(jpeg_save_markers, marker, 0xFFFF);
  reader.call(jpeg_read_header, TRUE);
  Segments segments{{reader->density_unit, reader->X_density, reader->Y_density}, {}, {}};
  for (jpeg_saved_marker_ptr saved = reader->marker_list; saved; saved = saved->next) {
    if (saved->marker == JPEG_APP0 + 1) segments.exif.assign(saved->data, saved->data + saved->data_length);
  }
  JOCTET* profile = nullptr;
  unsigned size = 0;
  if (reader.call(jpeg_read_icc_profile, &profile, &size))
    segments.icc_profile.assign(profile, profile + size);
  std::free(profile);
  EXPECT_TRUE(reader->saw_JFIF_marker);
  EXPECT_TRUE(reader.warnings().empty());
  return segments;
}

class EncodeMetadata : public EncodeFixture {
 protected:
  Segments written(const jpeg::Metadata& metadata, const EncodeOptions& settings = {}) {
    const Bytes file = encode(picture_, settings, metadata);
    const Bytes plain = expected_jpeg(picture_.view());
    EXPECT_EQ(difference(reference_decode(file).view(), reference_decode(plain).view()), "");
    return read_segments(file);
  }

  const Picture picture_ = scene_picture(random_, Format::I420, 24, 16);
};

TEST_F(EncodeMetadata, OrientationIsExifUnlessUpright) {
  const Bytes turned = {'E', 'x', 'i', 'f', 0, 0, 'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1,
                        1,   18,  0,   3,   0, 0, 0,   1,   0, 6,  0, 0, 0, 0, 0, 0};
  EXPECT_EQ(written({.orientation = Orientation::Rotate90}).exif, turned);
  EXPECT_EQ(written({}).exif, Bytes{});
}

TEST_F(EncodeMetadata, IccProfileSpansSegments) {
  for (size_t size : {1, 65519, 65520, 200000, 0}) {
    Bytes profile(size);
    std::ranges::generate(profile, std::ref(random_));
    EXPECT_EQ(written({.icc_profile = profile}, {.progressive = size == 65520}).icc_profile, profile);
  }
  EXPECT_THROW(written({.icc_profile = Bytes(255 * 65519 + 1)}), std::invalid_argument);
}

TEST_F(EncodeMetadata, ProfileOfInksIsLeftOut) {
  const std::string_view header = "sizetypevers....CMYKLab ";
  EXPECT_EQ(written({.icc_profile = {header.begin(), header.end()}}).icc_profile, Bytes{});
}

TEST_F(EncodeMetadata, PixelAspectRatioIsDensity) {
  const auto density = [&](int width, int height) {
    return written({.pixel_aspect_width = width, .pixel_aspect_height = height}).unit_and_density;
  };
  EXPECT_EQ(density(32, 22), (std::array{0, 16, 11}));
  EXPECT_EQ(density(100001, 300000), (std::array{0, 21845, 65535}));
  EXPECT_EQ(density(2147483647, 1), (std::array{0, 65535, 1}));
}

}  // namespace
}  // namespace cudaimage::test
