#include "tests/support/fields.hpp"

#include "tests/kernels/downscale/fixture.hpp"

namespace cudaimage::test {
namespace {

class Fields : public DownscaleFixture {
 protected:
  static std::string differs_from_scaled(const Picture& result, const Picture& source, ScaleMethod method) {
    const ImageView ours = result.view();
    return scale_difference(
        ours, reference_scale(source.view(), ours.format, ours.width, ours.height, method).view(), method);
  }

  static void expect_scaled_fields(const ImageView& result, const ImageView& source, ScaleMethod method) {
    SCOPED_TRACE(testing::Message() << source.info().name << ", " << source.height << " to " << result.height
                                    << " rows");
    for_each_grey_field(result, [&](int component, int parity) {
      if (source.info().has_alpha) {
        EXPECT_EQ(differs_from_scaled(field_of(result, parity), field_of(source, parity), method), "");
      } else {
        const Picture ours = field_of(result, component, parity);
        const ImageView view = ours.view();
        // Where chroma lies depends on the size of the luma too.
        const Picture expected =
            component == 0
                ? reference_scale(field_of(source, 0, parity).view(), view.format, view.width, view.height,
                                  method)
                : field_of(reference_scale_fields(source, result.width, result.height, method).view(),
                           component, parity);
        const Depth depth = source.info().depth;
        paint(expected.view(),
              [&](int, int x, int y) { return std::min(sample(expected.view(), 0, x, y), depth.white()); });
        EXPECT_EQ(depth.shift > 0 ? difference(view, expected.view(), 1)
                                  : scale_difference(view, expected.view(), method),
                  "");
      }
    });
  }
};

TEST_F(Fields, AreScaledApartInEveryFormatAndHeight) {
  for (int round = 0; round < rounds(6 * kFilterFormats.size()); ++round) {
    const Format format =
        round % 2 == 0 ? kFilterFormats[round / 2 % kFilterFormats.size()] : kFilterFormats[round / 2 % 4];
    const int width = between(1, 40), height = between(1, 14);
    const bool halves = round % 7 == 0 && height > 1;
    const Picture input =
        halves ? noise(format, 2 * width, 2 * height) : noise(format, between(1, 60), between(3, 30));
    const ScaleMethod method = halves ? ScaleMethod::Area : kMethods[round % kMethods.size()];
    expect_scaled_fields(
        run(input, blank(format, width, height), {.method = method, .interlaced = true}).view(), input.view(),
        method);
  }
}

TEST_F(Fields, StayApartInCropsAndBetweenBars) {
  for (int round = 0; round < rounds(kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    const Picture input = noise(format, 50, 40);
    const Rectangle source{4 * between(0, 3), 4 * between(0, 3), between(1, 30),
                           4 * between(1, 6) + round % 2};
    const Rectangle target{4 * between(0, 2), 4 * between(1, 2), 4 * between(1, 4), 4 * between(1, 3)};
    const Picture result = run(input, blank(format, 25, 23), {ScaleMethod::Area, source, target, true});
    expect_scaled_fields(result.view().crop(target), input.view().crop(source), ScaleMethod::Area);
    for (const int y : {0, target.y - 1, target.y + target.height, 22})
      EXPECT_EQ(sample(result.view(), 0, target.x, y), 0);
  }
}

// Flat fields give each row one right colour, whatever the crop, the siting and the method.
TEST_F(Fields, KeepTheirColoursThroughConversions) {
  for (int round = 0; round < rounds(10 * kOutputFormats.size()); ++round) {
    const Format from =
        random_choice(random_, std::array{Format::I420, Format::NV21, Format::YUY2, Format::RGB});
    const Format to = kOutputFormats[round % kOutputFormats.size()];
    const auto level = [](int index, int parity) {
      return 100 + 10 * index + (index == 2 ? -30 : 40) * parity;
    };
    const Picture input = blank(from, 18, between(5, 19), {.chroma_top = round % 3 == 0});
    paint(input.view(), [&](int index, int, int y) { return level(index, y % 2); });
    const int top = 2 * between(0, (input.view().height - 2) / 2);
    const Rectangle source{between(0, 3), top, 12, between(2, input.view().height - top)};
    const Colorimetry colors{ColorMatrix::Bt601, round % 4 < 2};
    const Picture result = run(input, blank(to, between(1, 12), between(1, 11), colors),
                               {kMethods[round % kMethods.size()], source, {}, true});
    for_each_grey_field(result.view(), [&](int component, int parity) {
      const Picture flat = painted(from, 2, 2, [&](int index, int, int) { return level(index, parity); });
      const int expected = sample(reference_convert(flat.view(), to, colors).view(), component, 0, 0);
      const Picture field = field_of(result.view(), component, parity);
      const Picture wanted = painted(Format::GRAY8, field.view().width, field.view().height,
                                     [&](int, int, int) { return expected; });
      EXPECT_EQ(difference(field.view(), wanted.view(), 1), "") << "round " << round;
    });
  }
}

TEST_F(Fields, OneOrTwoRowsServeBoth) {
  for (const int height : {1, 2}) {
    const Picture input =
        painted(Format::I420, 4, height, [](int index, int, int y) { return 50 + 20 * index + y; });
    const Picture expected = painted(Format::I420, 4, 8, [&](int index, int, int y) {
      return 50 + 20 * index + (index == 0 ? y % height : 0);
    });
    EXPECT_EQ(difference(run(input, blank(Format::I420, 4, 8), {.interlaced = true}).view(), expected.view()),
              "");
  }
}

TEST_F(Fields, ARectangleMustStartInTheTopField) {
  const Picture input = noise(Format::I420, 8, 8);
  EXPECT_THROW(run(input, blank(Format::I420, 8, 8), {.source = Rectangle{0, 1, 4, 4}, .interlaced = true}),
               std::invalid_argument);
  EXPECT_THROW(run(input, blank(Format::I420, 8, 8), {.target = Rectangle{0, 2, 4, 4}, .interlaced = true}),
               std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
