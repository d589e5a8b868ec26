#pragma once

#include <random>
#include <string>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/core/image.hpp"
#include "kernels/core/stream.hpp"

namespace cudaimage::test {

using Random = std::mt19937;

// Both ends included.
inline int random_int(Random& random, int low, int high) {
  return low + static_cast<int>(random() % (high - low + 1));
}

template <class Choices>
auto random_choice(Random& random, const Choices& choices) {
  return choices[random() % std::size(choices)];
}

// Half of the time as the plugin lays frames out; else with odd offsets and padded strides.
ImageLayout random_layout(Random& random, Format format, int width, int height);

// A picture in host memory. Bytes outside its rows hold kPoison.
class Picture {
 public:
  static constexpr uint8_t kPoison = 0xcd;

  explicit Picture(const ImageLayout& layout, const Colorimetry& colorimetry = {});
  Picture(Format format, int width, int height) : Picture(ImageLayout::aligned(format, width, height)) {}

  const ImageLayout& layout() const { return layout_; }
  ImageView view() const { return layout_.view(const_cast<uint8_t*>(bytes_.data()), colorimetry_); }
  std::vector<uint8_t>& bytes() { return bytes_; }
  const std::vector<uint8_t>& bytes() const { return bytes_; }

  // Whether nothing was written outside the rows.
  bool padding_intact() const;

 private:
  ImageLayout layout_;
  Colorimetry colorimetry_;
  std::vector<uint8_t> bytes_;
};

// For 8- and 16-bit formats.
int sample(const ImageView& image, int component, int x, int y);
void set_sample(const ImageView& image, int component, int x, int y, int value);
void fill_noise(const ImageView& image, Random& random);

// Gradients, shapes with sharp edges, fine texture and a little noise: it compresses like a photograph.
void fill_scene(const ImageView& image, Random& random);

// `tile`, cut or repeated to another size.
Picture repeated(const ImageView& tile, int width, int height, const Colorimetry& colorimetry = {});

// Empty if no sample differs by more than `tolerance`; else where the first one does.
std::string difference(const ImageView& actual, const ImageView& expected, int tolerance = 0);

// A copy of a picture, padding included, in the memory of a stream's backend.
class BackendPicture {
 public:
  BackendPicture(const Picture& picture, Stream& stream);

  ImageView view() const { return host_.layout().view(buffer_.data(), host_.view().colorimetry); }

  // Waits for the stream.
  const Picture& download();

 private:
  Picture host_;
  Stream& stream_;
  Buffer buffer_;
};

}  // namespace cudaimage::test
