#include <cmath>

#include "tests/engine/library.hpp"

namespace cudaimage::test {
namespace {

class Watching : public Library {
 protected:
  static constexpr int kWidth = 320, kHeight = 180, kFrames = 60, kStart = 20;
  static constexpr double kRate = 15;

  // From the scene's level at a place, and the frames since kStart, which are negative before it.
  using Change = std::function<double(double level, int x, int y, int step)>;

  // The scene's model has no kernel, and takes long to feed in the emulator.
  void SetUp() override {
    if (emulated()) device_ = Device::cpu();
  }

  static Change thing(int side, double speed, int contrast = 50) {
    return [=](double level, int x, int y, int step) {
      const double left = 20 + speed * step;
      const double covered = std::clamp(std::min(x + 1 - left, left + side - x), 0.0, 1.0);
      return step >= 0 && y >= 80 && y < 80 + side ? level + covered * (level < 128 ? contrast : -contrast)
                                                   : level;
    };
  }

  std::vector<Image> clip(const Change& change, double noise = 4) {
    std::vector<float> grain(size_t{2} * kWidth * kHeight);
    std::normal_distribution<float> normal;
    for (float& value : grain) value = normal(random_);
    std::vector<Image> frames;
    for (int step = -kStart; step < kFrames - kStart; ++step) {
      const float* own = &grain[random_int(random_, 0, kWidth * kHeight)];
      frames.push_back(wrap(painted(Format::GRAY8, kWidth, kHeight, [&](int, int x, int y) {
        const double level = change(*scene_.view().component(0).at(x, y), x, y, step);
        return std::clamp(level + noise * own[y * kWidth + x] + 0.5, 0.0, 255.0);
      })));
    }
    return frames;
  }

  // The step at which motion starts.
  static std::optional<int> start_of(const std::vector<Image>& frames, const MotionOptions& options = {},
                                     double rate = kRate) {
    const std::vector<Motion> found = MotionDetector(options, rate)(frames);
    const auto first = std::ranges::find(found, true, &Motion::active);
    return first == found.end() ? std::nullopt : std::optional<int>(first - found.begin() - kStart);
  }

  static bool is_between(std::optional<int> step, int least, int most) {
    return step && *step >= least && *step <= most;
  }

  Picture scene_ = scene_picture(Format::GRAY8, kWidth, kHeight);
};

TEST_F(Watching, NoiseIsNoMotion) {
  for (const double noise : {0, 3, 20})
    EXPECT_EQ(start_of(clip([](double level, int, int, int) { return level; }, noise)), std::nullopt)
        << noise;
}

TEST_F(Watching, LightIsNoMotion) {
  const auto ramp = [](int step, double steps) { return std::clamp(step / steps, 0.0, 1.0); };
  const std::map<std::string, Change> changes = {
      {"lamp", [](double level, int, int, int step) { return step < 0 ? level : 0.4 * level + 10; }},
      {"dark room", [](double level, int, int, int step) { return step < 0 ? 2 : level; }},
      {"half a room",
       [](double level, int x, int, int step) { return step < 0 || x < 150 ? level : level / 2; }},
      {"exposure",
       [](double level, int, int, int step) { return level * (step < 0 ? 1 : 1 + std::exp(-step / 8.0)); }},
      {"flicker", [](double level, int, int, int step) { return level * (1 + 0.1 * std::sin(2.1 * step)); }},
      {"sun", [&](double level, int x, int y,
                  int step) { return level * (x + y > 200 && x < 250 ? 0.6 + 0.4 * ramp(step, 30) : 0.6); }},
      {"cloud", [](double level, int x, int,
                   int step) { return level * (1 - 0.3 / (1 + std::exp((x - 7 * step) / 30.0))); }},
      {"beacon",
       [](double level, int x, int y, int step) { return x < 30 && y < 30 && step % 8 > 3 ? 255 : level; }}};
  for (const auto& [name, change] : changes) EXPECT_EQ(start_of(clip(change)), std::nullopt) << name;
}

TEST_F(Watching, FindsThingsAtAnySpeed) {
  EXPECT_PRED3(is_between, start_of(clip(thing(12, 2), 10)), 1, 5);
  EXPECT_PRED3(is_between, start_of(clip(thing(24, 0.2))), 1, 30);
  EXPECT_PRED3(is_between, start_of(clip(thing(12, 50))), 1, 3);
  EXPECT_EQ(start_of(clip(thing(12, 50)), {}, 1), 1);
}

TEST_F(Watching, FindsAThingWhileTheLightChanges) {
  const Change walker = thing(16, 3);
  const auto both = [&](double level, int x, int y, int step) {
    return walker(level, x, y, step) * (0.8 - step / 150.0);
  };
  EXPECT_PRED3(is_between, start_of(clip(both)), 1, 6);
}

TEST_F(Watching, TheOptionsChooseWhatCounts) {
  const std::vector<Image> frames = clip(thing(16, 3)), faint = clip(thing(16, 3, 7), 1);
  EXPECT_TRUE(start_of(frames, {.min_size = 0.003}));
  EXPECT_FALSE(start_of(frames, {.min_size = 0.01}));
  EXPECT_FALSE(start_of(frames, {.ignore = {{0, 0.4, 1, 0.2}}}));
  EXPECT_TRUE(start_of(frames, {.ignore = {{0, 0, 1, 0.4}}}));
  EXPECT_FALSE(start_of(frames, {.ignore_polygons = {{{0, 0}, {1, 0.5}, {0, 1}}}}));
  EXPECT_FALSE(start_of(faint));
  EXPECT_TRUE(start_of(faint, {.sensitivity = 0.9}));
  const std::vector<Image> speck = clip(thing(4, 3, 90), 1);
  EXPECT_FALSE(start_of(speck));
  EXPECT_TRUE(start_of(speck, {.min_size = 0.0001}));
}

TEST_F(Watching, SaysWhereAndEndsAfterTheHold) {
  constexpr int kSteps = 10, kSide = 20, kSpeed = 6;
  const Change walker = thing(kSide, kSpeed);
  const std::vector<Image> frames =
      clip([&](double level, int x, int y, int step) { return walker(level, x, y, std::min(step, kSteps)); });
  MotionDetector detector({.hold = 1});
  for (int step = -kStart; step < kFrames - kStart; ++step) {
    const Motion found = detector(frames[kStart + step], 100 + step / kRate);
    ASSERT_EQ(found.active, step >= 2 && step < kSteps + kRate) << step;
    if (step > kSteps + 5) {
      EXPECT_TRUE(found.areas.empty()) << step;
    }
    if (step < 2 || step > kSteps) continue;
    ASSERT_EQ(found.areas.size(), 1U) << step;
    const auto [x, y, width, height] = found.areas[0];
    for (const int miss : {x - 20 - kSpeed * step, y - 80, width - kSide, height - kSide})
      EXPECT_LE(std::abs(miss), 4) << step;
  }
}

TEST_F(Watching, ANewSizeOrACutIsNoMotion) {
  MotionDetector detector;
  for (const int width : {64, 1, 300, 300}) {
    const Image frame = wrap(scene_picture(random_, Format::NV12, width, 48));
    for (int repeat = 0; repeat < 5; ++repeat) EXPECT_FALSE(detector(frame).active) << width;
  }
}

TEST_F(Library, MotionIsTheSameInABatchAndOnTheCpu) {
  const Device cpu = Device::cpu();
  std::vector<Image> frames, on_cpu;
  for (int step = 0; step < 8; ++step) {
    frames.push_back(wrap(painted(Format::I420, 96, 32, [&](int, int x, int y) {
      return y > 9 && y < 22 && x > 7 * step && x < 7 * step + 14 ? 220 : 60 + x / 2;
    })));
    on_cpu.push_back(frames.back().copy(cpu));
  }
  const std::vector<Motion> together = MotionDetector()(frames);
  MotionDetector detector;
  for (size_t index = 0; index < frames.size(); ++index)
    EXPECT_EQ(detector(on_cpu[index]).areas, together[index].areas) << index;
  EXPECT_FALSE(together.back().areas.empty());
}

TEST_F(Library, AMotionDetectorRefusesWhatMakesNoSense) {
  for (const MotionOptions& options :
       {MotionOptions{.sensitivity = 2}, {.min_size = NAN}, {.hold = -1}, {.ignore = {{0, 0, 100, 100}}}})
    EXPECT_THROW(MotionDetector{options}, std::invalid_argument);
  EXPECT_THROW(MotionDetector({}, 0), std::invalid_argument);
  EXPECT_THROW(MotionDetector()(wrap(Picture(Format::F32LE, 8, 8))), std::exception);
  EXPECT_THROW(MotionDetector()(wrap(Picture(Format::GRAY8, 8, 8)), NAN), std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
