// Arrays with any strides, on the host and on the device.
#include "tests/engine/library.hpp"

namespace cudaimage::test {
namespace {

class Arrays : public Library {
 protected:
  // The three axes lie in any order, forwards or backwards, with or without gaps.
  Array random_array(Format format, ptrdiff_t& offset) {
    const FormatInfo& info = format_info(format);
    Array array{.format = format, .width = random_int(random_, 1, 40), .height = random_int(random_, 1, 20)};
    std::array axes{std::pair{&array.channel_stride, info.component_count},
                    std::pair{&array.pixel_stride, array.width}, std::pair{&array.row_stride, array.height}};
    const bool has_whole_rows = random_() % 3 == 0;
    if (!has_whole_rows) std::ranges::shuffle(axes, random_);
    ptrdiff_t step = info.sample_bytes;
    offset = random_int(random_, 0, 5);
    for (const auto& [stride, length] : axes) {
      const bool varies = !has_whole_rows || stride == &array.row_stride;
      if (varies) step += info.sample_bytes * random_int(random_, 0, 1);
      *stride = varies && random_() % 3 == 0 ? -step : step;
      if (*stride < 0) offset += step * (length - 1);
      step *= length;
    }
    return array;
  }

  static std::vector<std::byte> samples_of(const Array& array, const uint8_t* first) {
    const FormatInfo& info = format_info(array.format);
    std::vector<std::byte> samples;
    for (int index = 0; index < array.height * array.width * info.component_count; ++index) {
      const int pixel = index / info.component_count;
      const uint8_t* sample = first + pixel / array.width * array.row_stride +
                              pixel % array.width * array.pixel_stride +
                              index % info.component_count * array.channel_stride;
      for (int byte = 0; byte < info.sample_bytes; ++byte) samples.push_back(std::byte{sample[byte]});
    }
    return samples;
  }
};

TEST_F(Arrays, EverySampleArrivesWhateverTheStrides) {
  const Picture noise = noise_picture(Format::GRAY8, 1 << 15, 1, 1);
  const uint8_t* on_host = noise.view().planes[0].data;
  const Image uploaded = wrap(noise);
  std::vector<Array> arrays;
  std::vector<std::vector<std::byte>> expected;
  while (arrays.size() < 70) {
    using enum Format;
    ptrdiff_t offset = 0;
    Array& array = arrays.emplace_back(random_array(
        random_choice(random_, std::array{GRAY8, RGB, BGRA, GRAY16_LE, F32LE, RGBA64_LE}), offset));
    array.on_device = device_.on_gpu() && random_() % 3 > 0;
    array.data = (array.on_device ? uploaded.pixels().planes[0].data : on_host) + offset;
    expected.push_back(samples_of(array, on_host + offset));
  }
  const std::vector<Image> images = device_.copy(arrays);
  for (size_t index = 0; index < arrays.size(); ++index) {
    EXPECT_EQ(images[index].to_host(), expected[index]) << index;
    EXPECT_EQ(device_.copy({&arrays[index], 1})[0].copy(Device::cpu()).to_host(), expected[index]) << index;
  }
}

TEST_F(Arrays, WhatIsNoPackedPictureIsRefused) {
  const uint8_t sample = 0;
  for (const Array& array :
       {Array{&sample, false, Format::I420, 1, 1}, Array{nullptr, false, Format::RGB, 1, 1},
        Array{&sample, false, Format::GRAY8, 0, 1}}) {
    EXPECT_THROW(device_.copy({&array, 1}), std::invalid_argument);
  }
}

}  // namespace
}  // namespace cudaimage::test
