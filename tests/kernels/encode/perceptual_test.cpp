#include <cmath>

#include "kernels/jpeg/encode/quantization.hpp"
#include "tests/kernels/encode/fixture.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

using namespace jpeg::encoder;

double psnr(const Picture& original, const Bytes& file) {
  const ImageView one = original.view();
  const Picture decoded = reference_decode(file, one.format);
  double sum = 0;
  for (int component = 0; component < one.info().component_count; ++component) {
    for (int y = 0; y < one.height; ++y) {
      for (int x = 0; x < one.width; ++x)
        sum += std::pow(sample(one, component, x, y) - sample(decoded.view(), component, x, y), 2);
    }
  }
  return 10 * std::log10(255.0 * 255 * one.width * one.height * one.info().component_count / sum);
}

using Perceptual = EncodeFixture;

// The CPU backend leaves the entropy coding to libjpeg.
TEST_F(Perceptual, TheBackendsWriteTheSameBytes) {
  if (!on_cuda()) GTEST_SKIP() << "needs a GPU or the emulator";
  Workspace cpu(Backend::Cpu);
  for (int round = 0; round < rounds(120); ++round) {
    const Picture picture = random_picture(
        full_size_run() && round % 10 == 0 ? 2500 : random_choice(random_, std::array{12, 60, 160}));
    EncodeOptions settings = random_settings();
    settings.tune = one_in(6) ? Tune::Libjpeg : Tune::Perceptual;
    settings.progressive = one_in(2);
    jpeg::start_encode(picture.view(), settings, {}, cpu);
    ASSERT_EQ(file_difference(encode(picture, settings), jpeg::finish_encode(cpu)), "") << "round " << round;
  }
}

TEST_F(Perceptual, LibjpegReadsEveryFileAndProgressiveOnesHaveTheSamePixels) {
  for (int round = 0; round < rounds(40); ++round) {
    const Picture picture = random_picture(90);
    EncodeOptions settings = random_settings();
    settings.tune = Tune::Perceptual;
    const Bytes baseline = encode(picture, settings);
    settings.progressive = true;
    const Bytes progressive = encode(picture, settings);
    ASSERT_FALSE(reference_complains(baseline) || reference_complains(progressive)) << "round " << round;
    ASSERT_EQ(difference(reference_decode(progressive).view(), reference_decode(baseline).view()), "")
        << "round " << round;
  }
}

TEST_F(Perceptual, BeatsLibjpegAtTheSameSize) {
  for (const Format format : {Format::RGB, Format::GRAY8}) {
    const Picture picture = scene_picture(random_, format, 203, 150);
    for (const int quality : {40, 75, 92}) {
      const Bytes ours = encode(picture, {.quality = quality, .tune = Tune::Perceptual});
      ReferenceJpegSettings larger{.quality = 1};
      while (reference_encode(picture.view(), larger).size() < ours.size()) ++larger.quality;
      EXPECT_GT(psnr(picture, ours), psnr(picture, reference_encode(picture.view(), larger))) << quality;
    }
  }
}

TEST_F(Perceptual, SizeGrowsWithQualityUpToRoundingAlone) {
  const Picture picture = scene_picture(random_, Format::GRAY8, 96, 80);
  size_t last = 0;
  for (int quality = 10; quality <= 100; quality += 5) {
    const size_t size = encode(picture, {.quality = quality, .tune = Tune::Perceptual}).size();
    EXPECT_GT(size, std::exchange(last, size)) << quality;
  }
  EXPECT_GT(psnr(picture, encode(picture, {.quality = 100, .tune = Tune::Perceptual})), 55);
}

TEST_F(Perceptual, ExtremePatternsStayInRangeAndWhiteStaysWhite) {
  for (const int quality : {20, 85, 97, 99, 100}) {
    const EncodeOptions settings{.quality = quality, .tune = Tune::Perceptual};
    const Picture blocks =
        painted(Format::RGB, 64, 48, [](int, int x, int y) { return (x / 8 + y / 8) % 2 * 255; });
    EXPECT_EQ(difference(reference_decode(encode(blocks, settings)).view(), blocks.view()), "") << quality;
    const Picture stripes = painted(Format::RGB, 64, 48, [](int component, int x, int) {
      return ((x + 2) / 4 % 2 == 0) == (component == 2) ? 255 : 0;
    });
    const Bytes file = encode(stripes, settings);
    EXPECT_FALSE(reference_complains(file));
    EXPECT_GT(psnr(stripes, file), psnr(stripes, reference_encode(stripes.view(), {.quality = quality})) - 1)
        << quality;
  }
}

// Against every choice among zero, the nearest level and the one below.
TEST(Trellis, FindsTheCheapestPath) {
  Random random(1);
  const TrellisTable table = quantization_for(Tune::Perceptual, 75, {})->trellis.value().components[0];
  for (int round = 0; round < 300; ++round) {
    const Masking masking{random_int(random, 0, 4 * kUnit), 0};
    std::vector<TrellisNode> nodes{{0, 0, {0, 0, kNoNode}}};
    for (int count = 0, index = 0; count < 7; ++count) {
      index += random_int(random, 1, 9);
      nodes.push_back({random_int(random, kUnit / 2 + 1, count % 2 ? kUnit : 5 * kUnit),
                       0,
                       {static_cast<uint8_t>(index), 0, 0}});
    }
    const std::function<int(size_t, int)> cheapest = [&](size_t number, int last_index) {
      if (number == nodes.size()) return 0;
      const int index = nodes[number].links.index, exact = nodes[number].value,
                nearest = (exact + kUnit / 2) / kUnit;
      int best = cheapest(number + 1, last_index);
      for (int level = std::max(nearest - 1, 1); level <= nearest; ++level) {
        best = std::min(best, bits_of(level, index - last_index - 1, table) -
                                  worth_of(level, exact, table.log_weights[index] - masking.level) +
                                  cheapest(number + 1, index));
      }
      return best;
    };
    const int expected = cheapest(1, 0);
    ASSERT_EQ(nodes[find_best_path(nodes.data(), std::ssize(nodes), masking, table)].cost, expected)
        << "round " << round;
  }
}

}  // namespace
}  // namespace cudaimage::test
