#include "tests/kernels/downscale/fixture.hpp"
#include "tests/support/fields.hpp"

namespace cudaimage::test {
namespace {

using Turns = DownscaleFixture;

Flips turn_number(int number) { return {(number & 1) != 0, (number & 2) != 0, (number & 4) != 0}; }

// Mirroring an odd side blurs chroma. A mean that makes the picture smaller may go first, which avoids that.
bool is_mean_then_turn(const ImageView& actual, const ImageView& source, const Flips& turn) {
  const ComponentInfo& chroma = source.info().components[1];
  const bool blurs = (turn.mirrors_columns && source.width % (1 << chroma.shift_x) != 0) ||
                     (turn.mirrors_rows && source.height % (1 << chroma.shift_y) != 0);
  if (!blurs || actual.width * actual.height >= source.width * source.height) return false;
  const auto [width, height] =
      turn.swaps_sides ? std::pair(actual.height, actual.width) : std::pair(actual.width, actual.height);
  const Picture scaled = reference_scale(source, source.format, width, height, ScaleMethod::Area);
  return scale_difference(actual, reference_turn(scaled.view(), turn).view(), ScaleMethod::Area).empty();
}

TEST_F(Turns, MoveTheSamplesOfEveryFormat) {
  for (const Format format : kFilterFormats) {
    for (int number = 1; number < 8; ++number) {
      const int most_side = number == 5 ? 200 : 20;
      const Picture input = noise(format, between(1, most_side), between(1, most_side));
      const Picture expected = reference_turn(input.view(), turn_number(number));
      const Picture actual = run(input, blank(format, expected.view().width, expected.view().height),
                                 {.turn = turn_number(number)});
      EXPECT_EQ(difference(actual.view(), expected.view()), "") << format_info(format).name << ' ' << number;
    }
  }
}

TEST_F(Turns, ComeAfterTheCropAndBeforeTheScaling) {
  for (int round = 0; round < rounds(70); ++round) {
    const Format format = random_choice(random_, kFilterFormats);
    const ScaleMethod method = kMethods[round % kMethods.size()];
    const Flips turn = turn_number(1 + round % 7);
    const Picture input = noise(format, 40, 30);
    const Rectangle source{4 * between(0, 3), 2 * between(0, 3), between(1, 28), between(1, 24)};
    const int width = between(1, 24), height = between(1, 24);
    const Picture turned = reference_turn(input.view().crop(source), turn);
    const Picture actual =
        run(input, blank(format, width, height), {.method = method, .source = source, .turn = turn});
    if (method == ScaleMethod::Area && is_mean_then_turn(actual.view(), input.view().crop(source), turn))
      continue;
    EXPECT_EQ(scale_difference(actual.view(),
                               reference_scale(turned.view(), format, width, height, method).view(), method),
              "")
        << format_info(format).name << ", round " << round;
  }
}

// A ramp shows where each sample came from.
TEST_F(Turns, KeepChromaInPlaceAtAnOddCornerAndInAConversion) {
  for (const Format format : {Format::I420, Format::YUY2, Format::Y41B}) {
    const ComponentInfo& chroma = format_info(format).components[1];
    const Picture input = painted(format, 28, 28, [&](int component, int x, int y) {
      const int shift = component == 0 ? 0 : (component == 1 ? chroma.shift_x : chroma.shift_y);
      return ((component == 2 ? y : x) * 8 + 4) << shift;
    });
    const Rectangle source{5, 7, 16, 12};
    const Picture full = painted(Format::Y444, source.width, source.height, [&](int component, int x, int y) {
      return (component == 2 ? source.y + y : source.x + x) * 8 + 4;
    });
    for (int number = 1; number < 8; ++number) {
      const Picture expected = reference_turn(full.view(), turn_number(number));
      const Picture actual = run(input, blank(Format::Y444, expected.view().width, expected.view().height),
                                 {.source = source, .turn = turn_number(number)});
      // Chroma whose sides swap is repeated, and so off by up to half of its own step.
      const bool is_repeated = turn_number(number).swaps_sides && chroma.shift_x != chroma.shift_y;
      EXPECT_EQ(difference(actual.view(), expected.view(),
                           is_repeated || format == Format::Y41B ? (4 << chroma.shift_x) - 4 : 2),
                "")
          << format_info(format).name << ' ' << number;
    }
  }
}

TEST_F(Turns, TakeEachFieldAsAPicture) {
  for (int round = 0; round < rounds(42); ++round) {
    const Format format = random_choice(random_, std::array{Format::NV12, Format::I420_10LE, Format::GBR});
    const Flips turn = turn_number(1 + round % 7);
    const Picture input =
        noise(format, between(2, 20), format == Format::GBR ? between(2, 20) : 4 * between(1, 5));
    const Picture actual =
        run(input, blank(format, between(1, 20), 4 * between(1, 5)), {.interlaced = true, .turn = turn});
    for (int parity = 0; parity < 2; ++parity) {
      const bool is_upside_down = turn.mirrors_rows && !turn.swaps_sides;
      const int source_parity = is_upside_down ? (input.view().height - 1 - parity) % 2 : parity;
      const Picture source = field_of(input.view(), source_parity);
      if (is_mean_then_turn(field_of(actual.view(), parity).view(), source.view(), turn)) continue;
      const Picture turned = reference_turn(source.view(), turn);
      const Picture expected = reference_scale(turned.view(), format, actual.view().width,
                                               actual.view().height / 2, ScaleMethod::Area);
      // The reference rounds between the turn and the scaling.
      EXPECT_EQ(difference(field_of(actual.view(), parity).view(), expected.view(), 1), "")
          << "round " << round << ": " << input.view().width << 'x' << input.view().height << ", turn "
          << 1 + round % 7;
    }
  }
}

TEST_F(Turns, MixNoFieldsAtAnyHeight) {
  for (int height = 3; height <= 10; ++height) {
    const Picture input = painted(Format::I420, 6, height, [](int, int, int y) { return y % 2 ? 200 : 50; });
    for (int number = 1; number < 8; ++number) {
      const bool swapped = (number == 2 || number == 3) && height % 2 == 0;
      const Picture expected = painted(Format::I420, 6, number % 2 ? height : 6,
                                       [&](int, int, int y) { return (y % 2 == 1) != swapped ? 200 : 50; });
      const Picture actual = run(input, blank(Format::I420, 6, expected.view().height),
                                 {.interlaced = true, .turn = turn_number(number)});
      EXPECT_EQ(difference(actual.view(), expected.view()), "") << height << ' ' << number;
    }
  }
}

// The same ramp lies in the luma and the chroma, so half a pixel between them would be 4 levels.
TEST_F(Turns, ChromaStaysOnItsLumaAtOddSizes) {
  const Picture input = painted(Format::I420, 27, 21, [](int component, int x, int y) {
    return component == 0 ? 8 * x + 4 : 16 * (component == 1 ? x : y) + 8;
  });
  const Picture full = painted(Format::Y444, 27, 21,
                               [](int component, int x, int y) { return 8 * (component == 2 ? y : x) + 4; });
  for (int round = 0; round < rounds(64); ++round) {
    const DownscaleSettings settings{.method = kMethods[round / 8 % 4], .turn = turn_number(round % 8)};
    const int width = between(14, 21), height = between(14, 21);
    const Picture actual = run(input, blank(Format::I420, width, height), settings);
    const Picture scaled = reference_scale(reference_turn(full.view(), settings.turn).view(), Format::Y444,
                                           width, height, settings.method);
    const Rectangle inside{4, 4, (width - 8) & ~1, (height - 8) & ~1};
    EXPECT_EQ(difference(actual.view().crop(inside),
                         reference_convert(scaled.view(), Format::I420, {}).view().crop(inside), 2),
              "")
        << "round " << round;
  }
}

}  // namespace
}  // namespace cudaimage::test
