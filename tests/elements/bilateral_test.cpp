#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::test {
namespace {

std::string fault(const Picture& output, const Picture& input, const BilateralSettings& settings) {
  return BilateralReference(input.view(), settings).fault(output.view());
}

TEST(Bilateral, EveryFormatAndSizeInOneStream) {
  Pipeline pipeline("appsrc name=in ! cudabilateral ! appsink name=out sync=false");
  int index = 0;
  for (const Format format : kFilterFormats) {
    for (const auto& [width, height] : {std::pair(1, 1), {21, 11}}) {
      const Picture input = scene_picture(format, width, height);
      pipeline.push(to_buffer(input, index++), raw_caps(format, width, height));
      EXPECT_EQ(fault(to_picture(pipeline.pull()), input, {4, 3, 25, Border::Reflect, false}), "");
    }
  }
}

TEST(Bilateral, SettingsHoldFromTheNextFrame) {
  const Picture input = scene_picture(Format::NV12, 24, 18, {.full_range = false});
  Pipeline pipeline("appsrc name=in ! cudabilateral name=filter ! appsink name=out sync=false");
  auto change = [&, index = 0](const char* property, const char* value,
                               const BilateralSettings& expected) mutable {
    pipeline.set("filter", property, value);
    pipeline.push(to_buffer(input, index++), raw_caps(Format::NV12, 24, 18));
    EXPECT_EQ(fault(to_picture(pipeline.pull()), input, expected), "") << property;
  };
  change("radius", "9", {9});
  change("sigma-space", "7.5", {9, 7.5});
  change("sigma-color", "90", {9, 7.5, 90});
  change("border", "zero", {9, 7.5, 90, Border::Zero});
  change("luma-only", "true", {9, 7.5, 90, Border::Zero, true});
  change("radius", "0", {0});
}

}  // namespace
}  // namespace cudaimage::test
