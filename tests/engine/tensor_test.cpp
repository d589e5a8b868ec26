// Slots hold libjpeg-turbo's pixels, scaled. tests/python and tests/package compare with Pillow itself.
#include "tests/engine/library.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

class Tensors : public Library {
 protected:
  // Each slot is a band of rows in one RGB picture.
  Picture as_picture(const Tensor& tensor) {
    Picture batch(ImageLayout::aligned(Format::RGB, settings_.width,
                                       settings_.height * static_cast<int>(tensor.size()), 1));
    tensor.copy_to(batch.bytes().data());
    last_ = tensor;
    return batch;
  }

  ImageView slot(const Picture& batch, size_t index) const {
    return batch.view().crop(
        {0, settings_.height * static_cast<int>(index), settings_.width, settings_.height});
  }

  Picture fill(const std::vector<Bytes>& files) {
    return as_picture(device_.load(files_of(files), settings_));
  }

  std::string fault_in(const ImageView& actual, const Picture& source) const {
    const Picture expected =
        reference_scale(source.view(), Format::RGB, settings_.width, settings_.height, settings_.method);
    return difference(actual, expected.view(), 2);  // Pillow rounds between its passes
  }

  void expect_scaled(const std::vector<Bytes>& files) {
    const Picture batch = fill(files);
    for (size_t index = 0; index < files.size(); ++index)
      EXPECT_EQ(last_.error(index) + fault_in(slot(batch, index), reference_decode(files[index])), "")
          << "slot " << index;
  }

  tensor::Settings settings_{
      .width = 20, .height = 12, .layout = tensor::Layout::Nhwc, .type = tensor::Type::Uint8};
  Tensor last_;
};

TEST_F(Tensors, FilesOfAnySizeAndKindShareABatch) {
  for (int round = 0; round < rounds(emulated() ? 2 : 20) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    settings_.width = random_int(random_, 1, 70);
    settings_.height = random_int(random_, 1, 70);
    settings_.method =
        random_choice(random_, std::array{ScaleMethod::Bilinear, ScaleMethod::Bicubic, ScaleMethod::Lanczos});
    std::vector<Bytes> files(emulated() ? 16 : random_int(random_, 1, 90));
    for (Bytes& file : files) {
      const int width = random_int(random_, 1, 120), height = random_int(random_, 1, 120);
      file = (random_() % 8 == 0 ? random_progressive_file : random_sequential_file)(random_, width, height);
    }
    expect_scaled(files);
  }
}

TEST_F(Tensors, ProgressiveFilesAreSlowOnAGpu) {
  expect_scaled({scene_jpeg(50, 40, 1), scene_jpeg(40, 50, 2)});
  EXPECT_FALSE(last_.had_slow_files());
  expect_scaled({scene_jpeg(50, 40, 1), scene_jpeg(40, 50, 2, {.progressive = true})});
  EXPECT_EQ(last_.had_slow_files(), last_.device().on_gpu());
}

TEST_F(Tensors, LongRowsGoIntoWideAndNarrowSlots) {
  for (const int width : {2, 300}) {
    settings_.width = width;
    expect_scaled({scene_jpeg(1700, 21, 1), scene_jpeg(40, 600, 2)});
  }
}

TEST_F(Tensors, DenseFilesShareTheirLaunchesToo) {
  const auto dense = [](int side) {
    return reference_encode(noise_picture(Format::RGB, side, side, side).view(), {.quality = 100});
  };
  // Zeros in the memory that the batch gets would be links back to the start of a scan.
  wrap(painted(Format::GRAY8, 2048, 2048, [](int, int, int) { return 0; })).wait();
  expect_scaled({dense(96), scene_jpeg(50, 40, 1), dense(48)});
}

TEST_F(Tensors, ABadFileCostsOnlyItsOwnSlot) {
  const Bytes good = scene_jpeg(64, 48, 1, {.restart_interval = 2});
  std::vector<Bytes> files(emulated() ? 24 : 120, good);
  for (size_t index = 1; index < files.size(); index += 2) files[index] = mutated(good, random_);
  files[1] = {};
  files[3] = Bytes(good.begin(), good.end() - 200);
  const Picture batch = fill(files), black = painted(Format::RGB, settings_.width, settings_.height,
                                                     [](int, int, int) { return 0; });
  EXPECT_EQ(last_.error(1), "not a JPEG: the data does not start with an SOI marker");
  EXPECT_NE(last_.error(3), "");
  for (size_t index = 0; index < files.size(); ++index) {
    SCOPED_TRACE(index);
    if (index % 2 == 0) {
      EXPECT_EQ(last_.error(index) + fault_in(slot(batch, index), reference_decode(good)), "");
    } else if (!last_.error(index).empty()) {
      EXPECT_EQ(difference(slot(batch, index), black.view()), "");
    }
  }
}

TEST_F(Tensors, PicturesOfEveryFormatKeepTheirColours) {
  for (const Format format : kFilterFormats) {
    SCOPED_TRACE(format_info(format).name);
    // Chroma that is the same everywhere looks alike however it is enlarged.
    const Picture picture(random_layout(random_, format, 37, 22));
    const FormatInfo& info = format_info(format);
    const bool varies = info.components[1].shift_x > 1;  // 4:1:1 is repeated, as by the oracle
    paint(picture.view(), [&](int component, int x, int y) {
      const bool is_chroma = info.model == ColorModel::Yuv && component > 0;
      return (component == 3 ? 255
                             : (is_chroma ? 90 + 30 * component + (varies ? 3 * x : 0)
                                          : 60 + 2 * x + 3 * y + 9 * component))
             << (info.depth.bits - 8);
    });
    const Picture batch = as_picture(to_tensor(wrap(picture), settings_));
    const Picture expected =
        reference_scale(reference_convert(picture.view(), Format::RGB, {}).view(), Format::RGB,
                        settings_.width, settings_.height, settings_.method);
    EXPECT_EQ(difference(batch.view(), expected.view(), 2), "");
  }
}

TEST_F(Tensors, ImagesGiveTheSlotsOfTheirFilesAndBadOnesZeros) {
  const Bytes good = scene_jpeg(64, 48, 1);
  const std::vector<Bytes> files{good, {}, Bytes(good.begin(), good.end() - 200), scene_jpeg(31, 57, 2)};
  const Picture batch =
      as_picture(to_tensor(device_.decode(files_of(files), {.format = Format::RGB}), settings_));
  for (const size_t index : {0, 3})
    EXPECT_EQ(last_.error(index) + fault_in(slot(batch, index), reference_decode(files[index])), "");
  const Picture black =
      painted(Format::RGB, settings_.width, settings_.height, [](int, int, int) { return 0; });
  for (const size_t index : {1, 2}) EXPECT_EQ(difference(slot(batch, index), black.view()), "");
  EXPECT_EQ(last_.error(2), "the scan ends before its last block");
}

// Only a part of such a file is turned into pixels.
TEST_F(Tensors, ACropOfAFileIsExactlyThatOfItsWholePicture) {
  for (int round = 0; round < rounds(emulated() ? 6 : 60) && !HasFailure(); ++round) {
    settings_.method =
        random_choice(random_, std::array{ScaleMethod::Nearest, ScaleMethod::Bilinear, ScaleMethod::Lanczos});
    std::vector<Bytes> files(round % 3 == 0 ? 1 : 12);
    std::vector<Image> wholes;
    std::vector<tensor::Variation> crops;
    for (Bytes& file : files) {
      const int width = random_int(random_, 1, 120), height = random_int(random_, 1, 120);
      file = random_sequential_file(random_, width, height);
      wholes.push_back(wrap(reference_decode(file)));
      const auto between = [&](int least, int most) { return 1.0 * random_int(random_, least, most); };
      crops.push_back({tensor::Crop{between(-9, width), between(-9, height), between(1, 40), between(1, 40),
                                    false, true}});
    }
    const Picture expected = as_picture(to_tensor(wholes, settings_, crops));
    EXPECT_EQ(difference(as_picture(device_.load(files_of(files), settings_, crops)).view(), expected.view()),
              "")
        << round;
  }
}

TEST_F(Tensors, WhatLiesOutsideThePictureIsBlack) {
  const Picture picture = scene_picture(Format::RGB, 43, 30);
  const std::vector<Rectangle> boxes{
      {-9, -4, 30, 20}, {30, 20, 40, 31}, {-20, -60, 90, 170}, {50, 0, 8, 8}, {0, -9, 9, 9}};
  std::vector<tensor::Variation> variations;
  variations.reserve(boxes.size());
  for (const auto& [x, y, width, height] : boxes)
    variations.push_back({tensor::Crop{1. * x, 1. * y, 1. * width, 1. * height, false, true}});
  for (const int pillow : {tensor::kOldestPillow, tensor::kNewestPillow}) {
    settings_.pillow = pillow;
    const Picture batch =
        as_picture(to_tensor(std::vector(boxes.size(), wrap(picture)), settings_, variations));
    for (size_t index = 0; index < boxes.size(); ++index) {
      const Rectangle& box = boxes[index];
      const Picture part = painted(Format::RGB, box.width, box.height, [&](int component, int x, int y) {
        x += box.x, y += box.y;
        return x < 0 || y < 0 || x >= 43 || y >= 30 ? 0 : *picture.view().component(component).at(x, y);
      });
      EXPECT_EQ(last_.error(index) + fault_in(slot(batch, index), part), "") << "box " << index;
    }
  }
}

TEST_F(Tensors, BadSlotsCanBeFilledAgainOrLeftOut) {
  const Bytes first = scene_jpeg(64, 48, 1), second = scene_jpeg(30, 50, 2);
  const Picture stray = scene_picture(Format::RGB, 41, 17);
  Tensor tensor = device_.load(files_of({{}, first, {}, {}, second, {}}), settings_);
  EXPECT_THROW(tensor.refill(std::array<size_t, 1>{6}, std::array{wrap(stray)}), std::invalid_argument);
  tensor.refill(std::array<size_t, 1>{2}, std::array{wrap(stray)});
  const Picture batch = as_picture(tensor.without_errors());
  ASSERT_EQ(last_.size(), 3);
  EXPECT_EQ(fault_in(slot(batch, 0), reference_decode(first)), "");
  EXPECT_EQ(fault_in(slot(batch, 1), stray), "");
  EXPECT_EQ(fault_in(slot(batch, 2), reference_decode(second)), "");
  EXPECT_EQ(last_.geometry(2).picture_width, 30);
  EXPECT_EQ(device_.load(files_of({{}}), settings_).without_errors().size(), 0);
}

TEST_F(Tensors, WithoutThreadsTheCallDoesTheWork) {
  device_ = device_.with_threads(0);
  expect_scaled({scene_jpeg(64, 48, 1), random_progressive_file(random_, 40, 30)});
  EXPECT_TRUE(device_.load(files_of({scene_jpeg(64, 48, 1)}), settings_).wait_for({}));
}

TEST_F(Tensors, WrongSettingsAreRefusedByTheCall) {
  const std::vector<File> files{file_of(scene_jpeg(8, 8, 1))};
  EXPECT_THROW(device_.load(files, {.width = 0}), std::invalid_argument);
  EXPECT_THROW(device_.load(files, {.fit = Fit::Contain}), std::invalid_argument);
  EXPECT_THROW(device_.load(files, {.deviation = {1, 0, 1}}), std::invalid_argument);
  EXPECT_THROW(device_.load(files, {}, std::vector<tensor::Variation>(2)), std::invalid_argument);
  EXPECT_THROW(to_tensor(std::span<const Image>(), {}), std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
