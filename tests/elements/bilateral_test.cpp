#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/noisy_clip.hpp"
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
      const int step = format == Format::GRAY16_LE ? 1 : 1 << (format_info(format).depth.bits - 8);
      EXPECT_EQ(fault(to_picture(pipeline.pull()), input, {4, 3, 25.0 * step, Border::Reflect, false}), "");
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

class Denoising : public testing::Test {
 protected:
  static constexpr const char* kFilter = "cudabilateral name=filter strength=auto history=8";

  Picture noisy() { return with_noise(clean_, random_, 10); }

  Picture next(const Picture& input, GstBufferFlags flags = {}, const std::string& more_caps = "") {
    BufferPtr buffer = to_buffer(input, frames_++);
    GST_BUFFER_FLAG_SET(buffer.get(), flags);
    pipeline_.push(std::move(buffer),
                   raw_caps(Format::I420, input.view().width, input.view().height, more_caps));
    return to_picture(pipeline_.pull());
  }

  // How much the next frame gains over one without a history.
  double gain_from_history(GstBufferFlags flags = {}) {
    const Picture input = noisy();
    return gain_db(next(input, flags), filter_picture(kFilter, input), clean_);
  }

  double noise() const {
    GstStructure* stats = nullptr;
    g_object_get(pipeline_.element("filter"), "stats", &stats, nullptr);
    double sigma = -1;
    gst_structure_get_double(stats, "noise", &sigma);
    gst_structure_free(stats);
    return sigma;
  }

  Random random_{1};
  const Picture clean_ = view_of_landscape(Format::I420, 128, 96);
  Pipeline pipeline_{std::string("appsrc name=in ! ") + kFilter + " ! appsink name=out sync=false"};
  int frames_ = 0;
};

TEST_F(Denoising, StartsAfreshAfterAnyBreak) {
  const auto expect_fresh_start = [this](GstBufferFlags flags = {}) {
    EXPECT_EQ(gain_from_history(flags), 0);
    EXPECT_GT(gain_from_history(), 1);
  };
  expect_fresh_start();
  expect_fresh_start(GST_BUFFER_FLAG_DISCONT);

  gst_element_send_event(pipeline_.element("in"), gst_event_new_flush_start());
  gst_element_send_event(pipeline_.element("in"), gst_event_new_flush_stop(TRUE));
  expect_fresh_start();

  next(view_of_landscape(Format::I420, 64, 48));
  expect_fresh_start();

  for (const auto& [property, value] : {std::pair("radius", "0"), {"history", "0"}})
    pipeline_.set("filter", property, value);
  next(noisy());
  for (const auto& [property, value] : {std::pair("radius", "4"), {"history", "8"}})
    pipeline_.set("filter", property, value);
  expect_fresh_start();
}

TEST_F(Denoising, EachFieldHasItsOwnHistory) {
  const Picture other = view_of_landscape(Format::I420, 128, 96, 0, 0, 1);
  const Picture woven = painted(Format::I420, 128, 96, [&](int component, int x, int y) {
    return sample((y % 2 == 0 ? clean_ : other).view(), component, x, y);
  });
  double gains[5];
  for (double& gain : gains) {
    const Picture input = with_noise(woven, random_, 10);
    gain = gain_db(next(input, {}, ",interlace-mode=interleaved"), input, woven);
  }
  EXPECT_GT(gains[0], 2);
  EXPECT_GT(gains[4], gains[0] + 3);
}

TEST_F(Denoising, StatsGiveTheNoiseAlsoAfterAStop) {
  EXPECT_EQ(noise(), 0);
  next(noisy());
  const double measured = noise();
  EXPECT_NEAR(measured, 10, 2);
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  EXPECT_EQ(noise(), measured);
}

}  // namespace
}  // namespace cudaimage::test
