#include "tests/kernels/downscale/fixture.hpp"
#include "tests/support/fields.hpp"

namespace cudaimage::test {
namespace {

using Turns = DownscaleFixture;

Turn turn_number(int number) { return {(number & 1) != 0, (number & 2) != 0, (number & 4) != 0}; }

// Each component as a grey picture, where it has the same shape afterwards. Else each sample is the mean over
// the pixels that it stands for.
Picture naive_turn(const ImageView& input, const Turn& turn) {
  const int width = turn.swaps_sides ? input.height : input.width;
  const int height = turn.swaps_sides ? input.width : input.height;
  const auto source_of = [&](int x, int y, int columns, int rows) {
    if (turn.swaps_sides) std::swap(x, y);
    return std::pair(turn.mirrors_columns ? columns - 1 - x : x, turn.mirrors_rows ? rows - 1 - y : y);
  };
  return painted(input.format, width, height, [&](int component, int x, int y) {
    const ComponentInfo& part = input.info().components[component];
    if (!turn.swaps_sides || part.shift_x == part.shift_y) {
      const auto [column, row] =
          source_of(x, y, input.component(component).width, input.component(component).height);
      return sample(input, component, column, row);
    }
    const int count = 1 << part.shift_x;
    int sum = count / 2;
    for (int pixel = x * count; pixel < (x + 1) * count; ++pixel) {
      const auto [column, row] = source_of(std::min(pixel, width - 1), y, input.width, input.height);
      sum += sample(input, component, column / count, row);
    }
    return sum / count;
  });
}

TEST_F(Turns, MoveTheSamplesOfEveryFormat) {
  for (const Format format : kFilterFormats) {
    for (int number = 1; number < 8; ++number) {
      const Picture input =
          noise(format, between(1, number == 5 ? 70 : 20), between(1, number == 5 ? 70 : 20));
      const Picture expected = naive_turn(input.view(), turn_number(number));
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
    const Turn turn = turn_number(1 + round % 7);
    const Picture input = noise(format, 40, 30);
    const Rectangle source{4 * between(0, 3), 2 * between(0, 3), between(1, 28), between(1, 24)};
    const int width = between(1, 24), height = between(1, 24);
    const Picture turned = naive_turn(input.view().crop(source), turn);
    const Picture actual =
        run(input, blank(format, width, height), {.method = method, .source = source, .turn = turn});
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
      const Picture expected = naive_turn(full.view(), turn_number(number));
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
    const Turn turn = turn_number(1 + round % 7);
    const Picture input =
        noise(format, between(2, 20), format == Format::GBR ? between(2, 20) : 4 * between(1, 5));
    const Picture actual =
        run(input, blank(format, between(1, 20), 4 * between(1, 5)), {.interlaced = true, .turn = turn});
    for (int parity = 0; parity < 2; ++parity) {
      const bool is_upside_down = turn.mirrors_rows && !turn.swaps_sides;
      const int source_parity = is_upside_down ? (input.view().height - 1 - parity) % 2 : parity;
      const Picture turned = naive_turn(field_of(input.view(), source_parity).view(), turn);
      const Picture expected = reference_scale(turned.view(), format, actual.view().width,
                                               actual.view().height / 2, ScaleMethod::Area);
      EXPECT_EQ(scale_difference(field_of(actual.view(), parity).view(), expected.view(), ScaleMethod::Area),
                "")
          << "round " << round;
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

}  // namespace
}  // namespace cudaimage::test
