#include "tests/engine/library.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

using Codecs = Library;

std::string differs_from_libjpeg(const Image& image, const Bytes& file) {
  return image.damage() + difference(downloaded(image).view(), reference_decode(file).view());
}

TEST_F(Codecs, FilesOfEveryKindAndSizeShareABatch) {
  for (int round = 0; round < rounds(emulated() ? 2 : 30) && !HasFailure(); ++round) {
    std::vector<Bytes> files(emulated() ? 12 : random_int(random_, 2, 70));
    for (Bytes& file : files) {
      const auto make = random_choice(random_, std::array{random_sequential_file, random_progressive_file,
                                                          random_progressive_file, random_arithmetic_file});
      const int longest = emulated() ? 60 : 400, width = random_int(random_, 1, longest);
      file = make(random_, width, random_int(random_, 1, longest));
    }
    const std::vector<Image> images = device_.decode(files_of(files), {.format = Format::RGB});
    for (size_t index = 0; index < files.size(); ++index)
      EXPECT_EQ(differs_from_libjpeg(images[index], files[index]), "") << round << " " << index;
  }
}

TEST_F(Codecs, LosslessFilesShareABatch) {
  const std::vector<Picture> pictures = mixed_pictures(std::array{Format::GRAY16_LE}, 14);
  std::vector<Bytes> files;
  std::ranges::transform(pictures, std::back_inserter(files), [&](const Picture& picture) {
    return lossless_jpeg(picture.view(), {.predictor = 1 + static_cast<int>(files.size()) / 2});
  });
  const std::vector<Image> images = device_.decode(files_of(files));
  for (size_t index = 0; index < files.size(); ++index)
    EXPECT_EQ(difference(downloaded(images[index]).view(), pictures[index].view()), "") << index;
}

// A batch takes other kernels than one file does, and repeats only the files that need it.
TEST_F(Codecs, DamagedFilesInABatchLookAsOnTheCpu) {
  for (int round = 0; round < rounds(emulated() ? 2 : 60) && !HasFailure(); ++round) {
    std::vector<Bytes> files(16);
    for (Bytes& file : files) file = mutated(random_file_of_any_kind(random_, 50, 40), random_);
    const std::vector<Image> images =
        device_.decode(files_of(files), {.format = Format::RGB, .max_pixels = 10'000});
    for (size_t index = 0; index < files.size(); ++index) {
      const Image alone =
          Device::cpu().decode(file_of(files[index]), {.format = Format::RGB, .max_pixels = 10'000});
      ASSERT_EQ(images[index].error(), alone.error());
      if (!alone.error().empty()) continue;
      EXPECT_EQ(images[index].damage().empty(), alone.damage().empty());
      EXPECT_EQ(images[index].to_host(), alone.to_host()) << round << " " << index;
    }
  }
}

TEST_F(Codecs, ABatchTakesNoMoreLaunchesForMoreFiles) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const auto launches_for = [&](int of_each_kind) {
    std::vector<Bytes> files;
    for (int index = 0; index < of_each_kind; ++index) {
      const int width = 30 + index;
      files.push_back(scene_jpeg(width, 24, index));
      files.push_back(scene_jpeg(width, 24, index, {.progressive = true}));
      files.push_back(with_twelve_bits(scene_jpeg(width, 24, index)));
      files.push_back(lossless_jpeg(scene_picture(Format::GRAY16_LE, width, 24).view()));
    }
    const size_t before = emulator::counters().launches;
    const std::vector<Image> filtered =
        bilateral(median(device_.decode(files_of(files), {.format = Format::I420})), {.radius = 1});
    for (const Jpeg& jpeg : encode(resize(mask(filtered, {.areas = {{0, 0, 8, 8}}}),
                                          {.width = 16, .height = 16, .fit = Fit::Stretch})))
      EXPECT_EQ(jpeg.error(), "");
    return emulator::counters().launches - before;
  };
  const size_t for_few = launches_for(2);
  EXPECT_LE(launches_for(8), for_few + 2);
}

TEST_F(Codecs, ABadFileCostsOnlyItsOwnResults) {
  const Bytes good = scene_jpeg(40, 30, 1);
  const std::vector<File> files{file_of(good), file_of(text_bytes("GIF89a")), File::at("/no/such.jpg"),
                                file_of(good)};
  const std::vector<Jpeg> results = encode(median(device_.decode(files)));
  EXPECT_EQ(results[0].error() + results[3].error(), "");
  EXPECT_EQ(results[0].bytes(), results[3].bytes());
  EXPECT_TRUE(results[1].error().starts_with("not a JPEG")) << results[1].error();
  EXPECT_EQ(results[2].error(), "No such file or directory");
  EXPECT_THROW(results[1].bytes(), UnusableFile);
  EXPECT_NE(device_.decode(files[0], {.max_pixels = 1000}).error().find("1000"), std::string::npos);
  EXPECT_EQ(device_.decode(files[0], {.format = Format::YUY2}).error(),
            "the result for this file cannot be YUY2");
}

TEST_F(Codecs, ABatchGivesTheFilesOfLibjpeg) {
  const std::vector<Picture> pictures = mixed_pictures(std::array{Format::RGB});
  const std::vector<Image> images = wrap(pictures);
  for (const EncodeOptions options : {EncodeOptions{.quality = 70},
                                      {.quality = 100},
                                      {.restart_interval = 2, .optimize_huffman = true},
                                      {.progressive = true}}) {
    const std::vector<Jpeg> files = encode(images, options);
    for (size_t index = 0; index < files.size(); ++index) {
      EXPECT_EQ(bytes_of(files[index]),
                reference_encode(pictures[index].view(), {.quality = options.quality,
                                                          .restart_interval = options.restart_interval,
                                                          .optimize = options.optimize_huffman,
                                                          .progressive = options.progressive}))
          << index;
    }
  }
}

TEST_F(Codecs, APerceptualBatchGivesTheFilesOfSinglePictures) {
  const std::vector<Image> images =
      wrap(std::vector{scene_picture(Format::RGB, 150, 90), noise_picture(Format::GRAY8, 33, 70, 1),
                       scene_picture(Format::I420, 8, 8), noise_picture(Format::Y444, 120, 99, 2)});
  for (const bool progressive : {false, true}) {
    const EncodeOptions options{.quality = 97, .progressive = progressive, .tune = Tune::Perceptual};
    const std::vector<Jpeg> files = encode(images, options);
    for (size_t index = 0; index < files.size(); ++index) {
      EXPECT_EQ(bytes_of(files[index]), bytes_of(encode(images[index], options))) << index;
      EXPECT_FALSE(reference_complains(bytes_of(files[index]))) << index;
    }
  }
}

TEST_F(Codecs, ALimitOnTheSizeLowersTheQuality) {
  const std::vector<Picture> pictures{noise_picture(Format::RGB, 64, 64, 1),
                                      scene_picture(Format::RGB, 16, 16),
                                      noise_picture(Format::RGB, 48, 64, 2)};
  const std::vector<Jpeg> files = encode(wrap(pictures), {.max_frame_bytes = 2000});
  for (size_t index = 0; index < files.size(); ++index) {
    EXPECT_LE(files[index].bytes().size(), 2000);
    EXPECT_EQ(files[index].quality() == 85, index == 1);
    EXPECT_EQ(bytes_of(files[index]),
              reference_encode(pictures[index].view(), {.quality = files[index].quality()}));
  }
  EXPECT_NE(encode(wrap(pictures[0]), {.max_frame_bytes = 100}).error().find("max-frame-bytes=100"),
            std::string::npos);
}

TEST_F(Codecs, AnEncoderHoldsItsBitrate) {
  Encoder encoder({.bitrate = 160}, 10);
  std::vector<Image> frames;
  while (frames.size() < 20) frames.push_back(wrap(noise_picture(Format::I420, 64, 64, frames.size())));
  size_t bytes = 0;
  for (const Jpeg& file : encoder(frames)) bytes += file.bytes().size();
  EXPECT_NEAR(bytes, 40'000, 4000);
  EXPECT_THROW(encode(frames[0], {.bitrate = 160}), std::invalid_argument);
}

TEST_F(Codecs, APhotoLooksUprightWhereverItIsTurned) {
  const Bytes plain = scene_jpeg(32, 16, 1);
  for (int value = 1; value <= 8; ++value) {
    const File file = file_of(with_exif(plain, value));
    const Image stored = device_.decode(file, {.format = Format::RGB});
    const Image upright = device_.decode(file, {.format = Format::RGB, .auto_orient = true});
    EXPECT_EQ(static_cast<int>(device_.decode(encode(stored).bytes()).orientation()), value);
    EXPECT_EQ(device_.decode(encode(upright).bytes()).orientation(), Orientation::Upright);
    EXPECT_EQ(upright.width(), value < 5 ? 32 : 16);
    EXPECT_EQ(resize(resize(stored, {.turn = Orientation::Rotate90}), {.auto_orient = true}).to_host(),
              upright.to_host())
        << value;
  }
}

TEST_F(Codecs, XmpIsWrittenOnlyOnRequestAndSpeaksOfTheNewPicture) {
  const std::string packet =
      R"(<r xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:PixelXDimension="32" note="caf)"
      "\xe9"
      R"("/>)";
  const Bytes file =
      with_segment(scene_jpeg(32, 16, 1), 0xe1, std::string("http://ns.adobe.com/xap/1.0/\0", 29) + packet);
  const Image small = resize(device_.decode(file_of(file)), {.width = 8});
  const auto text_of = [&](MetadataChoice choice) {
    const Bytes bytes = bytes_of(encode(small, {.metadata = choice}));
    return std::string(bytes.begin(), bytes.end());
  };
  EXPECT_NE(text_of(MetadataChoice::All).find("exif:PixelXDimension=\"8\" note=\"caf\uFFFD\""),
            std::string::npos);
  EXPECT_EQ(text_of(MetadataChoice::Picture).find("note"), std::string::npos);
}

}  // namespace
}  // namespace cudaimage::test
