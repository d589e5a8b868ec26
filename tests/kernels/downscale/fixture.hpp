#pragma once

#include <gtest/gtest.h>

#include "tests/support/backend.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {

inline constexpr std::array kMethods = {ScaleMethod::Area, ScaleMethod::Bilinear, ScaleMethod::Bicubic,
                                        ScaleMethod::Lanczos, ScaleMethod::Nearest};

class DownscaleFixture : public ::testing::Test {
 protected:
  Picture blank(Format format, int width, int height, const Colorimetry& colorimetry = {}) {
    return Picture(random_layout(random_, format, width, height), colorimetry);
  }

  Picture noise(Format format, int width, int height, const Colorimetry& colorimetry = {}) {
    return noise_picture(random_, format, width, height, colorimetry);
  }

  // Fills `output` on the backend under test, and checks that the CPU backend gives the same bytes.
  Picture run(const Picture& input, const Picture& output, const DownscaleSettings& settings = {}) {
    const BackendPicture source(input, workspace_.stream());
    BackendPicture target(output, workspace_.stream());
    downscaler_.run(source.view(), target.view(), settings, workspace_);
    Picture result = target.download();
    EXPECT_TRUE(result.padding_intact());
    if (workspace_.stream().on_gpu()) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it is written through its view
      Picture on_cpu = output;
      cpu_downscaler_.run(input.view(), on_cpu.view(), settings, cpu_workspace_);
      EXPECT_TRUE(result.bytes() == on_cpu.bytes()) << difference(result.view(), on_cpu.view());
    }
    return result;
  }

  int between(int low, int high) { return random_int(random_, low, high); }

  Random random_{1};
  Workspace workspace_{backend()};
  Workspace cpu_workspace_{Backend::Cpu};
  Downscaler downscaler_, cpu_downscaler_;
};

}  // namespace cudaimage::test
