#pragma once

#include <gtest/gtest.h>

#include "kernels/jpeg/encode/encode.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/expected_jpeg.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

inline constexpr std::array kSubsamplings = {Subsampling::Auto,   Subsampling::Yuv420, Subsampling::Yuv422,
                                             Subsampling::Yuv444, Subsampling::Yuv411, Subsampling::Grey};

// One workspace serves all frames of a test, so what a frame leaves behind shows in the next.
class EncodeFixture : public testing::Test {
 protected:
  Bytes encode(const Picture& picture, const EncodeOptions& settings = {},
               const jpeg::Metadata& metadata = {}) {
    const BackendPicture input(picture, workspace_.stream());
    jpeg::start_encode(input.view(), settings, metadata, workspace_);
    workspace_.stream().synchronize();
    const std::span<const uint8_t> file = jpeg::finish_encode(workspace_);
    return {file.begin(), file.end()};
  }

  // How the file differs from libjpeg-turbo's.
  std::string fault(const Picture& picture, const EncodeOptions& settings = {}) {
    const std::string difference =
        file_difference(encode(picture, settings), expected_jpeg(picture.view(), settings));
    if (difference.empty()) return {};
    const ImageView image = picture.view();
    return (testing::Message() << difference << ": " << image.info().name << ' ' << image.width << 'x'
                               << image.height << " quality " << settings.quality << " subsampling "
                               << static_cast<int>(settings.subsampling) << " restart "
                               << settings.restart_interval << " optimize " << settings.optimize_huffman
                               << " progressive " << settings.progressive)
        .GetString();
  }

  bool one_in(int count) { return random_int(random_, 1, count) == 1; }

  EncodeOptions random_settings() {
    return {.quality = random_int(random_, 0, 100),
            .subsampling = one_in(2) ? Subsampling::Auto : random_choice(random_, kSubsamplings),
            .restart_interval = one_in(2) ? 0 : random_int(random_, 1, one_in(2) ? 4 : 80),
            .optimize_huffman = one_in(3)};
  }

  Picture random_picture(int longest_side, const Colorimetry& colorimetry = {}) {
    const Format format = random_choice(random_, kEightBitEncoderFormats);
    const int width = random_int(random_, 1, longest_side);
    const int height = random_int(random_, 1, longest_side);
    return one_in(3) ? noise_picture(random_, format, width, height, colorimetry)
                     : scene_picture(random_, format, width, height, colorimetry);
  }

  Workspace workspace_{backend()};
  Random random_{1};
};

}  // namespace cudaimage::test
