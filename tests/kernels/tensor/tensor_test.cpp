// Slots hold libjpeg-turbo's pixels, scaled. tests/python and tests/package compare with Pillow itself.
#include "kernels/tensor/tensor.hpp"

#include <gtest/gtest.h>

#include "tests/kernels/decode/files.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

class Tensors : public testing::Test {
 protected:
  // Each slot is a band of rows in one RGB picture.
  BackendPicture reserve(size_t slots) {
    return {Picture(ImageLayout::aligned(Format::RGB, settings_.width,
                                         settings_.height * static_cast<int>(slots), 1)),
            workspace_.stream()};
  }

  ImageView slot(const Picture& batch, size_t index) const {
    return batch.view().crop(
        {0, settings_.height * static_cast<int>(index), settings_.width, settings_.height});
  }

  Picture fill(const std::vector<Bytes>& files) {
    std::vector<tensor::FileInput> inputs;
    inputs.reserve(files.size());
    for (const Bytes& file : files) inputs.push_back({file});
    BackendPicture batch = reserve(files.size());
    reports_ = tensor::fill_from_files(inputs, settings_, batch.view().planes[0].data, workspace_);
    return batch.download();
  }

  std::string fault_in(const ImageView& actual, const Picture& source) const {
    const Picture expected =
        reference_scale(source.view(), Format::RGB, settings_.width, settings_.height, settings_.method);
    return difference(actual, expected.view(), 2);  // Pillow rounds between its passes
  }

  void expect_scaled(const std::vector<Bytes>& files) {
    const Picture batch = fill(files);
    for (size_t index = 0; index < files.size(); ++index)
      EXPECT_EQ(reports_[index].fault + fault_in(slot(batch, index), reference_decode(files[index])), "")
          << "slot " << index;
  }

  Random random_{1};
  tensor::Settings settings_{
      .width = 20, .height = 12, .layout = tensor::Layout::Nhwc, .type = tensor::Type::Uint8};
  Workspace workspace_{backend()};
  std::vector<tensor::SlotReport> reports_;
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
  constexpr size_t kArenaBytes = size_t{8} << 20;
  Stream& stream = workspace_.stream();
  stream.fill(stream.pool().take(stream.image_memory(), kArenaBytes)->data(), 0, kArenaBytes);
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
  EXPECT_EQ(reports_[1].fault, "not a JPEG: the data does not start with an SOI marker");
  EXPECT_NE(reports_[3].fault, "");
  for (size_t index = 0; index < files.size(); ++index) {
    SCOPED_TRACE(index);
    if (index % 2 == 0) {
      EXPECT_EQ(reports_[index].fault + fault_in(slot(batch, index), reference_decode(good)), "");
    } else if (!reports_[index].fault.empty()) {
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
    const BackendPicture input(picture, workspace_.stream());
    BackendPicture batch = reserve(1);
    tensor::fill_from_picture(input.view(), {}, settings_, batch.view().planes[0].data, workspace_);
    const Picture expected =
        reference_scale(reference_convert(picture.view(), Format::RGB, {}).view(), Format::RGB,
                        settings_.width, settings_.height, settings_.method);
    EXPECT_EQ(difference(batch.download().view(), expected.view(), 2), "");
  }
}

}  // namespace
}  // namespace cudaimage::test
