// Between the library's public types and the tests' own.
#pragma once

#include <gtest/gtest.h>

#include "cudaimage/cudaimage.hpp"
#include "tests/emulator/control.hpp"
#include "tests/kernels/decode/files.hpp"
#include "tests/support/backend.hpp"

namespace cudaimage::test {

inline Pixels pixels_of(const ImageView& view) {
  return {view.format, view.width, view.height, view.planes, view.colorimetry};
}

inline Picture downloaded(const Image& image) {
  Picture picture(image.format(), image.width(), image.height());
  image.copy_to(pixels_of(picture.view()));
  return picture;
}

inline File file_of(const Bytes& bytes) { return std::as_bytes(std::span(bytes)); }

inline std::vector<File> files_of(const std::vector<Bytes>& all) {
  std::vector<File> files;
  std::ranges::transform(all, std::back_inserter(files), file_of);
  return files;
}

inline Bytes bytes_of(const Jpeg& jpeg) {
  const auto* data = reinterpret_cast<const uint8_t*>(jpeg.bytes().data());
  return {data, data + jpeg.bytes().size()};
}

class Library : public testing::Test {
 protected:
  Image wrap(Picture picture) {
    const auto owned = std::make_shared<Picture>(std::move(picture));
    return device_.wrap_host(pixels_of(owned->view()), owned);
  }

  // Of many sizes, in a few formats or in one.
  std::vector<Picture> mixed_pictures(std::span<const Format> formats, int count = 10) {
    std::vector<Picture> pictures;
    while (std::ssize(pictures) < count) {
      const int width = random_int(random_, 1, emulated() ? 70 : 300),
                height = random_int(random_, 1, emulated() ? 40 : 300);
      pictures.push_back(scene_picture(random_, formats[pictures.size() % formats.size()], width, height));
    }
    return pictures;
  }

  std::vector<Image> wrap(const std::vector<Picture>& pictures) {
    std::vector<Image> images;
    std::ranges::transform(pictures, std::back_inserter(images),
                           [this](const Picture& picture) { return wrap(picture); });
    return images;
  }

  Random random_{1};
  Device device_ = Device().with_threads(1);  // so that a batch is one slice
};

}  // namespace cudaimage::test
