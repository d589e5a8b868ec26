#pragma once

#include <gtest/gtest.h>

#include "kernels/jpeg/encode/encode.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/expected_jpeg.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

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
                               << settings.restart_interval << " optimize " << settings.optimize_huffman)
        .GetString();
  }

  Workspace workspace_{backend()};
  Random random_{1};
};

}  // namespace cudaimage::test
