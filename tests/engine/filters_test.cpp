// The kernels' own tests compare one picture with a reference. These also compare a batch with its pictures
// alone.
#include "tests/engine/library.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_median.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

constexpr std::array kFormats = {Format::I420, Format::RGB,  Format::GRAY16_LE,
                                 Format::YUY2, Format::RGBA, Format::P010_10LE};

class Filters : public Library {
 protected:
  template <class Operation>
  static void expect_as_alone(std::span<const Image> images, Operation operation) {
    const std::vector<Image> together = operation(images);
    for (size_t index = 0; index < images.size(); ++index)
      EXPECT_EQ(together[index].to_host(), operation(images[index]).to_host()) << index;
  }

  std::vector<Picture> pictures_ = mixed_pictures(kFormats, 12);
  std::vector<Image> images_ = wrap(pictures_);
};

TEST_F(Filters, MediansOfABatchAreExact) {
  for (const int radius : {0, 1, 2, 6}) {
    const std::vector<Image> results = median(images_, {.radius = radius, .luma_only = radius == 2});
    for (size_t index = 0; index < results.size(); ++index)
      EXPECT_EQ(median_fault(pictures_[index].view(), downloaded(results[index]).view(),
                             {radius, radius, Border::Replicate, radius == 2}),
                "")
          << radius << " " << index;
  }
  for (const Replace replace : {Replace::Outliers, Replace::Specks})
    expect_as_alone(images_,
                    [&](const auto& input) { return median(input, {.replace = replace, .threshold = 3}); });
}

TEST_F(Filters, BilateralsOfABatchAreThoseOfItsPictures) {
  for (const BilateralOptions options :
       {BilateralOptions{.radius = 2}, {.radius = 9, .luma_only = true}, {.strength = Strength::Auto}})
    expect_as_alone(images_, [&](const auto& input) { return bilateral(input, options); });
}

TEST_F(Filters, JointBilateralsPairEachMapWithItsGuide) {
  const std::vector<Image> guides = wrap(mixed_pictures(std::array{Format::RGB}, 4));
  std::vector<Image> maps = resize(guides, {.format = Format::GRAY16_LE});
  maps[3] = maps[0];
  for (const int radius : {2, 9}) {
    const std::vector<Image> together = joint_bilateral(maps, guides, {.radius = radius});
    for (size_t index = 0; index < 3; ++index)
      EXPECT_EQ(together[index].to_host(),
                joint_bilateral(maps[index], guides[index], {.radius = radius}).to_host());
    EXPECT_NE(together[3].error().find("but the guide is"), std::string::npos);
  }
  EXPECT_THROW(joint_bilateral(maps, std::span(guides).first(1)), std::invalid_argument);
}

TEST_F(Filters, ResizesOfABatchFollowTheirMethod) {
  using enum ScaleMethod;
  std::vector<Picture> pictures =
      mixed_pictures(std::array{Format::RGB, Format::GRAY8, Format::GRAY16_LE}, 9);
  pictures.push_back(pictures.back());  // it shares the weights
  for (const ScaleMethod method : {Area, Bilinear, Lanczos, Nearest}) {
    const std::vector<Image> results =
        resize(wrap(pictures), {.width = 21, .height = 13, .fit = Fit::Stretch, .method = method});
    for (size_t index = 0; index < results.size(); ++index) {
      const ImageView input = pictures[index].view();
      EXPECT_EQ(scale_difference(downloaded(results[index]).view(),
                                 reference_scale(input, input.format, 21, 13, method).view(), method),
                "")
          << index;
    }
  }
  for (const ResizeOptions& options :
       {ResizeOptions{.factor = 2},
        {.width = 30, .height = 30, .turn = Orientation::Rotate90, .format = Format::BGRx}})
    expect_as_alone(images_, [&](const auto& input) { return resize(input, options); });
}

TEST_F(Filters, AResizeComputesItsSizeAndTakesACropForEachPicture) {
  const Picture picture = scene_picture(Format::RGB, 60, 40);
  const std::vector<Image> copies(6, wrap(picture));
  const std::vector<ResizeOptions> options{{.width = 30},
                                           {.width = 100, .height = 20, .fit = Fit::Contain},
                                           {.factor = 4, .size_multiple = 8},
                                           {.crop = Rectangle{5, 7, 20, 9}},
                                           {.crop = Rectangle{50, 0, 20, 9}},
                                           {.width = -1}};
  const std::vector<Image> results = resize_each(copies, options);
  const auto size_of = [&](size_t index) {
    return std::pair(results[index].width(), results[index].height());
  };
  EXPECT_EQ(size_of(0), std::pair(30, 20));
  EXPECT_EQ(size_of(1), std::pair(30, 20));
  EXPECT_EQ(size_of(2), std::pair(16, 8));
  EXPECT_EQ(difference(downloaded(results[3]).view(), picture.view().crop({5, 7, 20, 9})), "");
  EXPECT_EQ(results[4].error(), "the crop is empty, or leaves the picture of 60x40");
  EXPECT_EQ(results[5].error(), "a side must be 0 to 65535, not -1");
}

TEST_F(Filters, AMaskHidesWhatViewersSeeThereAndAllOfADamagedPicture) {
  const Bytes sideways = with_exif(scene_jpeg(32, 32, 1), 6);
  const std::vector<Image> photos = device_.decode(
      files_of({sideways, slice(sideways, 0, sideways.size() - 100)}), {.format = Format::GRAY8});
  const std::vector<Image> masked = mask(photos, {.regions = {{0, 0, 0.25, 1}}, .color = kOpaqueWhite});
  const Picture plain = reference_decode(sideways, Format::GRAY8);
  const auto with_white_from = [&](int row) {
    return painted(Format::GRAY8, 32, 32,
                   [&](int, int x, int y) { return y >= row ? 255 : sample(plain.view(), 0, x, y); });
  };
  EXPECT_EQ(difference(downloaded(masked[0]).view(), with_white_from(24).view()), "");
  EXPECT_EQ(difference(downloaded(masked[1]).view(), with_white_from(0).view()), "");
  EXPECT_EQ(difference(downloaded(photos[0]).view(), plain.view()), "");
  EXPECT_NE(mask(photos[0], {.regions = {{0, 0, 20, 20}}}).error().find("fractions"), std::string::npos);
  expect_as_alone(images_, [&](const auto& input) {
    return mask(input, {.areas = {{2, 2, 20, 20}}, .mode = MaskMode::Pixelate, .block = 4});
  });
  expect_as_alone(images_, [&](const auto& input) {
    return mask(input, {.regions = {{0.5, 0, 0.25, 1}}, .polygons = {{{0, 0}, {1, 0}, {0, 0.5}}}});
  });
}

TEST_F(Filters, ADenoiserGainsFromEarlierFrames) {
  std::normal_distribution<double> noise(128, 8);
  std::vector<Image> frames;
  while (frames.size() < 8)
    frames.push_back(
        wrap(painted(Format::GRAY8, 64, 64, [&](int, int, int) { return std::lround(noise(random_)); })));
  Denoiser denoiser({.radius = 0, .history = 8});
  denoiser(frames[0]);
  double squares = 0;
  for (const std::byte value : denoiser(std::span(frames).subspan(1)).back().to_host())
    squares += std::pow(std::to_integer<int>(value) - 128, 2);
  EXPECT_LT(std::sqrt(squares / (64 * 64)), 4.5);
  EXPECT_NEAR(denoiser.noise(), 8, 1.5);
  EXPECT_THROW(bilateral(frames[0], {.history = 2}), std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
