#pragma once

#include <random>
#include <string>
#include <vector>

#include "kernels/core/border.hpp"
#include "kernels/core/image.hpp"
#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/stream.hpp"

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

inline constexpr std::array kBorders = {Border::Replicate, Border::Reflect, Border::Zero};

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
inline int read_sample(const uint8_t* at, int bytes) { return bytes == 1 ? at[0] : at[0] | at[1] << 8; }

inline void write_sample(uint8_t* at, int bytes, int value) {
  at[0] = static_cast<uint8_t>(value);
  if (bytes == 2) at[1] = static_cast<uint8_t>(value >> 8);
}

// These, and paint(), leave out the unused low bits of P010.
int sample(const ImageView& image, int component, int x, int y);
void set_sample(const ImageView& image, int component, int x, int y, int value);
// value_at(component, x, y) gives each sample.
template <class ValueAt>
void paint(const ImageView& image, ValueAt value_at) {
  const FormatInfo& info = image.info();
  for (int index = 0; index < info.component_count; ++index) {
    const ComponentView part = image.component(index);
    for (int y = 0; y < part.height; ++y) {
      for (int x = 0; x < part.width; ++x)
        write_sample(part.at(x, y), info.sample_bytes,
                     static_cast<int>(value_at(index, x, y)) << info.depth.shift);
    }
  }
}

template <class ValueAt>
Picture painted(Format format, int width, int height, ValueAt value_at, const Colorimetry& colorimetry = {}) {
  Picture picture(ImageLayout::aligned(format, width, height), colorimetry);
  paint(picture.view(), value_at);
  return picture;
}

void fill_noise(const ImageView& image, Random& random);

// Gradients, shapes with sharp edges, fine texture and a little noise: it compresses like a photograph.
void fill_scene(const ImageView& image, Random& random);

// Both in a random layout.
Picture noise_picture(Random& random, Format format, int width, int height,
                      const Colorimetry& colorimetry = {});
Picture scene_picture(Random& random, Format format, int width, int height,
                      const Colorimetry& colorimetry = {});

inline Picture noise_picture(Format format, int width, int height, unsigned seed) {
  Random random(seed);
  return noise_picture(random, format, width, height);
}

inline Picture scene_picture(Format format, int width, int height, const Colorimetry& colorimetry = {}) {
  Random random(width * height);
  return scene_picture(random, format, width, height, colorimetry);
}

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
