#include "kernels/denoise/denoise.hpp"

#include <gtest/gtest.h>

#include <deque>

#include "tests/support/backend.hpp"
#include "tests/support/noisy_clip.hpp"
#include "tests/support/reference_bilateral.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

constexpr int kWidth = 192, kHeight = 128;
const DenoiseSettings kAlone{{}, Strength::Auto}, kWithHistory{{}, Strength::Auto, 8};

class Camera {
 public:
  explicit Camera(const DenoiseSettings& settings, Backend where = backend())
      : settings_(settings), workspace_(where) {}

  Picture denoised(const Picture& input) {
    const ImageView shape = input.view();
    const BackendPicture from(input, workspace_.stream());
    BackendPicture to(Picture(random_layout(random_, shape.format, shape.width, shape.height)),
                      workspace_.stream());
    denoiser_.run(from.view(), to.view(), settings_, workspace_, gauge_);
    const Picture& output = to.download();
    EXPECT_TRUE(output.padding_intact());
    return output;
  }

  // The gain on the last of `frames` pictures, each from clean_at(index).
  template <class CleanAt>
  double gain_after(int frames, double sigma, CleanAt clean_at, int component = 0,
                    const Rectangle& area = {}) {
    for (int index = 0; index < frames - 1; ++index) denoised(with_noise(clean_at(index), random_, sigma));
    const Picture clean = clean_at(frames - 1), noisy = with_noise(clean, random_, sigma);
    return gain_db(denoised(noisy), noisy, clean, component, area);
  }

  double noise() const { return gauge_->sigma(); }

 private:
  Random random_{3};
  DenoiseSettings settings_;
  Workspace workspace_;
  DenoiseFilter denoiser_;
  std::shared_ptr<NoiseGauge> gauge_ = std::make_shared<NoiseGauge>(workspace_.stream());
};

Picture grey_view(double left = 0, double top = 0, int place = 0) {
  return view_of_landscape(Format::GRAY8, kWidth, kHeight, left, top, place);
}

Picture tinted_view() {
  return painted(Format::BGRA, kWidth, kHeight,
                 [](int component, int x, int y) { return landscape(0, x, y) * (1 - 0.2 * component); });
}

Picture still(int) { return grey_view(); }

TEST(Denoise, MeasuresTheNoiseAndGainsAtAnyLevel) {
  for (const Format format : {Format::GRAY8, Format::GRAY16_LE}) {
    for (const double sigma : {3, 6, 12, 24}) {
      Camera camera(kAlone);
      EXPECT_GT(camera.gain_after(1, sigma, [&](int) { return view_of_landscape(format, 320, 200); }),
                sigma < 5 ? 1 : 2.5);
      EXPECT_NEAR(camera.noise() / step_of(format), sigma, 0.2 * sigma);
    }
  }
}

TEST(Denoise, FindsWhatJpegHasMadeOfNoiseInEveryPlane) {
  const Picture grey = painted(Format::RGB, kWidth, kHeight, [](int, int, int) { return 128; });
  const Picture clean = painted(Format::I420, kWidth, kHeight, [](int, int, int) { return 128; });
  for (const int quality : {55, 75}) {
    SCOPED_TRACE(quality);
    Random random(1);
    Camera camera(kWithHistory);
    for (int frame = 0; frame < 10; ++frame) {
      const Picture noisy =
          reference_decode(reference_encode(with_noise(grey, random, 20).view(), {quality}), Format::I420);
      const Picture output = camera.denoised(noisy);
      if (frame < 9) continue;
      for (const int component : {0, 1, 2})
        EXPECT_GT(gain_db(output, noisy, clean, component), 11) << component;
      const double sigma = std::sqrt(mean_squared_error(noisy, clean));
      EXPECT_NEAR(camera.noise(), sigma, 0.2 * sigma);
    }
  }
}

TEST(Denoise, TheAmountScalesWhatItChooses) {
  for (const int history : {0, 8}) {
    const auto gain = [history](double amount) {
      return Camera({{}, Strength::Auto, history, amount}).gain_after(history / 2 + 1, 10, [](int) {
        return painted(Format::GRAY8, kWidth, kHeight, [](int, int, int) { return 100; });
      });
    };
    EXPECT_EQ(gain(0), 0);
    EXPECT_GT(gain(1), gain(0.5) + 2);
    EXPECT_GT(gain(2), gain(1) + 1);
  }
  const Picture clean = tinted_view();
  EXPECT_EQ(difference(Camera({{}, Strength::Auto, 0, kMaxAmount}).denoised(clean).view(), clean.view()), "");
}

TEST(Denoise, LeavesCleanPicturesAlone) {
  Random random(1);
  const Picture bars_with_snow = painted(Format::Y444, kWidth, kHeight, [&](int component, int x, int y) {
    return x > 150 && y > 90 ? random_int(random, 20, 230) : 40 + (x / 27 + component) % 7 * 25;
  });
  for (const DenoiseSettings& settings : {kAlone, kWithHistory}) {
    for (const Picture& clean :
         {bars_with_snow, view_of_landscape(Format::I420, kWidth, kHeight), tinted_view()}) {
      Camera camera(settings);
      for (int frame = 0; frame < 3; ++frame)
        EXPECT_EQ(difference(camera.denoised(clean).view(), clean.view()), "");
    }
    Camera panning(settings);
    for (int frame = 0; frame < 6; ++frame) {
      const Picture clean = grey_view(1.3 * frame, 0.4 * frame);
      EXPECT_LT(mean_squared_error(panning.denoised(clean), clean), 0.3);
    }
  }
}

TEST(Denoise, LiveSnowInGraphicsDoesNotSoftenTheRest) {
  Random random(1);
  Camera camera(kWithHistory);
  for (int frame = 0; frame < 4; ++frame) {
    const Picture picture = painted(Format::GRAY8, kWidth, kHeight, [&](int, int x, int y) {
      return x > 140 && y > 80 ? random_int(random, 20, 230) : 100 + x / 27 % 2 * 20;
    });
    EXPECT_EQ(mean_squared_error(camera.denoised(picture), picture, 0, {0, 0, 128, kHeight}), 0);
  }
}

TEST(Denoise, FollowsNoiseThatGrowsWithBrightness) {
  const Picture ramp = painted(Format::GRAY8, 512, 128, [](int, int x, int) { return 15 + x * 0.4; });
  Random random(1);
  const Picture noisy = with_noise_of(ramp, random, [](double value) { return 0.8 * std::sqrt(value); });
  const Picture output = Camera(kAlone).denoised(noisy);
  for (const int left : {0, 224, 448})
    EXPECT_GT(gain_db(output, noisy, ramp, 0, {left, 0, 64, 128}), 4) << left;
}

TEST(Denoise, IsNotMisledByBarsAndOverlays) {
  Random random(1);
  const Picture clean = view_of_landscape(Format::GRAY8, 320, 200);
  const Picture noisy = with_noise(clean, random, 10);
  const Picture boxed = painted(Format::GRAY8, 320, 200, [&](int, int x, int y) {
    if (y < 48 || y >= 152) return 16;
    return x < 64 && y < 80 ? 128 : sample(noisy.view(), 0, x, y);
  });
  Camera camera(kAlone);
  EXPECT_GT(gain_db(camera.denoised(boxed), noisy, clean, 0, {70, 52, 250, 96}), 2.5);
  EXPECT_NEAR(camera.noise(), 10, 2);
}

TEST(Denoise, GainsInEveryComponentOfEveryFormat) {
  for (int round = 0; round < rounds(kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    SCOPED_TRACE(format_info(format).name);
    Camera camera(kWithHistory);
    Random random(round);
    constexpr int kFrames = 4;
    for (int frame = 0; frame < kFrames; ++frame) {
      const Picture clean = view_of_landscape(format, format == Format::Y41B ? 281 : 141, 75, 2.0 * frame),
                    noisy = with_noise(clean, random, 10);
      const Picture output = camera.denoised(noisy);
      if (frame < kFrames - 1) continue;
      for (int component = 0; component < std::min(format_info(format).component_count, 3); ++component)
        EXPECT_GT(gain_db(output, noisy, clean, component), 5) << component;
      if (format_info(format).component_count == 4) {
        EXPECT_EQ(mean_squared_error(output, noisy, 3), 0);
      }
    }
  }
}

TEST(Denoise, LumaOnlyCopiesChroma) {
  DenoiseSettings settings = kWithHistory;
  settings.luma_only = true;
  for (const Format format : {Format::NV12, Format::YUY2}) {
    const auto view = [format](int) { return view_of_landscape(format, 97, 64); };
    Camera camera(settings);
    EXPECT_EQ(camera.gain_after(2, 10, view, 2), 0);
    EXPECT_GT(camera.gain_after(1, 10, view), 4);
  }
}

TEST(Denoise, ALongerHistoryGainsMore) {
  double before = Camera(kAlone).gain_after(1, 10, still);
  for (const int history : {1, 4, 16}) {
    const double gain = Camera({{}, Strength::Auto, history}).gain_after(2 * history + 2, 10, still);
    EXPECT_GT(gain, before + 1.5) << history;
    before = gain;
  }
}

TEST(Denoise, APanGainsNearlyWhatAStillCameraDoes) {
  const double still_gain = Camera(kWithHistory).gain_after(10, 10, still);
  for (const auto& [across, down] : {std::pair(3.0, 0.0), {-1.4, 0.6}, {0.3, 0.0}, {0.0, -9.0}}) {
    const auto panning = [across = across, down = down](int frame) {
      return grey_view(across * frame, down * frame);
    };
    // What came in lately has no history.
    EXPECT_GT(Camera(kWithHistory).gain_after(10, 10, panning, 0, {32, 80, 128, 40}), still_gain - 3.5)
        << across;
  }
}

TEST(Denoise, LeavesNoGhostOfAnObjectOrAStroke) {
  const auto scene = [](int frame) {
    const Picture ground = grey_view();
    return painted(Format::GRAY8, kWidth, kHeight, [&](int, int x, int y) {
      const bool object = frame < 6 && x >= 40 && x < 80 && y >= 40 && y < 80;
      const bool stroke = x == (frame < 6 ? 120 : 130) && y >= 20 && y < 100;
      return sample(ground.view(), 0, x, y) + (object ? 12 : 0) - (stroke ? 45 : 0);
    });
  };
  Camera camera(kWithHistory);
  camera.gain_after(6, 6, scene);
  Random random(5);
  const Picture clean = scene(6), output = camera.denoised(with_noise(clean, random, 6));
  const auto mean_error = [&](const Rectangle& area) {
    double sum = 0;
    for (int y = area.y; y < area.y + area.height; ++y) {
      for (int x = area.x; x < area.x + area.width; ++x)
        sum += sample(output.view(), 0, x, y) - sample(clean.view(), 0, x, y);
    }
    return std::abs(sum) / (area.width * area.height);
  };
  EXPECT_LT(mean_error({40, 40, 40, 40}), 0.15 * 12);
  EXPECT_LT(mean_error({120, 20, 1, 80}), 0.15 * 45);
  EXPECT_LT(mean_error({130, 20, 1, 80}), 0.15 * 45);
}

TEST(Denoise, ACutOrANewSizeStartsAfresh) {
  Random random(1);
  const Picture a_little_brighter =
      painted(Format::GRAY8, kWidth, kHeight, [](int, int x, int y) { return landscape(0, x, y) + 15; });
  for (const Picture& clean :
       {grey_view(0, 0, 1), a_little_brighter, view_of_landscape(Format::GRAY8, kWidth, kHeight - 1)}) {
    Camera camera(kWithHistory);
    camera.gain_after(4, 10, still);
    const Picture next = with_noise(clean, random, 10);
    EXPECT_EQ(difference(camera.denoised(next).view(), Camera(kWithHistory).denoised(next).view()), "");
  }
}

TEST(Denoise, AFrozenPictureStaysAsItFirstCameOut) {
  Random random(1);
  const Picture noisy = with_noise(grey_view(), random, 10);
  Camera camera(kWithHistory);
  const Picture first = camera.denoised(noisy);
  for (int frame = 0; frame < 4; ++frame) EXPECT_LT(mean_squared_error(camera.denoised(noisy), first), 0.5);
}

TEST(Denoise, RemovesNoiseThatACodecRepeats) {
  Random random(1);
  const Picture clean = grey_view(), key_frame = with_noise(clean, random, 10);
  const double alone = gain_db(Camera(kAlone).denoised(key_frame), key_frame, clean);
  Camera camera(kWithHistory);
  for (int frame = 0; frame < 8; ++frame) {
    const Picture noisy = with_noise(key_frame, random, 2);
    EXPECT_GT(gain_db(camera.denoised(noisy), noisy, clean), alone - 1) << frame;
  }
}

TEST(Denoise, FixedSigmasWorkOnTheMergedPicture) {
  Random random(1);
  const BilateralSettings fixed{3, 2, 40};
  Camera only_merging({{.radius = 0}, Strength::Fixed, 4}), filtering({fixed, Strength::Fixed, 4});
  const Picture clean = view_of_landscape(Format::NV12, 75, 50);
  for (int frame = 0; frame < 4; ++frame) {
    const Picture noisy = with_noise(clean, random, 10), merged = only_merging.denoised(noisy);
    EXPECT_GE(gain_db(merged, noisy, clean), frame == 0 ? 0 : 2);
    EXPECT_EQ(BilateralReference(merged.view(), fixed).fault(filtering.denoised(noisy).view()), "");
  }
}

TEST(Denoise, TakesAnySizeAndAnyContent) {
  Random random(1);
  for (int round = 0; round < rounds(40); ++round) {
    const Format format = random_choice(random, kFilterFormats);
    const int width = random_int(random, 1, round % 2 == 0 ? 9 : 70),
              height = random_int(random, 1, 1 + round);
    Camera camera({{.border = random_choice(random, kBorders)}, Strength::Auto, kMaxHistory});
    for (int frame = 0; frame < 2; ++frame) camera.denoised(noise_picture(random, format, width, height));
    const int level = round % 2 * (256 * step_of(format) - 1);
    const Picture flat = painted(format, width, height, [level](int, int, int) { return level; });
    ASSERT_EQ(difference(camera.denoised(flat).view(), flat.view()), "") << "round " << round;
  }
}

TEST(Denoise, TheBackendsAgreeTo48Decibels) {
  if (!on_cuda()) GTEST_SKIP() << "needs CUDA";
  constexpr double kMostError = 255.0 * 255 / 63096;
  Random random(1);
  for (const DenoiseSettings& settings : {kAlone, kWithHistory}) {
    Camera gpu(settings), cpu(settings, Backend::Cpu);
    for (int frame = 0; frame < (full_size_run() ? 12 : 4); ++frame) {
      const int width = full_size_run() ? 1283 : 150, height = full_size_run() ? 723 : 90;
      const Picture noisy =
          with_noise(view_of_landscape(Format::I420, width, height, 1.7 * frame), random, 15);
      const Picture actual = gpu.denoised(noisy), expected = cpu.denoised(noisy);
      for (const int component : {0, 1, 2})
        EXPECT_LT(mean_squared_error(actual, expected, component), kMostError);
    }
  }
}

TEST(Denoise, PicturesInFlightOnSeveralStreamsComeOutAlike) {
  const auto pool = std::make_shared<MemoryPool>();
  std::deque<Workspace> workspaces;
  for (int index = 0; index < 3; ++index) workspaces.emplace_back(backend(), pool);
  Random random(1);
  std::vector<Picture> inputs;
  std::deque<BackendPicture> sources, results;
  for (int frame = 0; frame < 6; ++frame) {
    inputs.push_back(with_noise(grey_view(frame), random, 10));
    sources.emplace_back(inputs.back(), workspaces[frame % 3].stream());
    results.emplace_back(inputs.back(), workspaces[frame % 3].stream());
  }
  DenoiseFilter denoiser;
  for (int frame = 0; frame < 6; ++frame)
    denoiser.run(sources[frame].view(), results[frame].view(), kWithHistory, workspaces[frame % 3]);
  results.back().download();
  Camera one_by_one(kWithHistory);
  for (int frame = 0; frame < 6; ++frame)
    EXPECT_EQ(difference(results[frame].download().view(), one_by_one.denoised(inputs[frame]).view()), "");
}

TEST(Denoise, RefusesSettingsOutOfRange) {
  for (const double amount : {-0.1, 4.1, std::nan("")})
    EXPECT_THROW(Camera({{}, Strength::Auto, 0, amount}).denoised(grey_view()), std::invalid_argument);
  for (const int history : {-1, kMaxHistory + 1})
    EXPECT_THROW(Camera({{}, Strength::Auto, history}).denoised(grey_view()), std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
