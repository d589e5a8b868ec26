#include "tests/support/picture.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace cudaimage::test {

ImageLayout random_layout(Random& random, Format format, int width, int height) {
  ImageLayout layout = ImageLayout::aligned(format, width, height);
  if (random() % 2 == 0) return layout;
  const ImageView shape{format, width, height};
  const int unit = shape.info().sample_bytes;
  layout.size = 0;
  for (int plane = 0; plane < shape.info().plane_count; ++plane) {
    layout.offsets[plane] = layout.size + random_int(random, 0, 8) * unit;
    layout.strides[plane] = static_cast<ptrdiff_t>(shape.row_bytes(plane)) + random_int(random, 0, 8) * unit;
    layout.size =
        layout.offsets[plane] + layout.strides[plane] * (shape.rows(plane) - 1) + shape.row_bytes(plane);
  }
  return layout;
}

Picture::Picture(const ImageLayout& layout, const Colorimetry& colorimetry)
    : layout_(layout), colorimetry_(colorimetry), bytes_(layout.size, kPoison) {}

bool Picture::padding_intact() const {
  Picture padding_only = *this;
  copy_on_host(padding_only.view(), Picture(layout_).view());
  return std::ranges::all_of(padding_only.bytes_, [](uint8_t byte) { return byte == kPoison; });
}

int sample(const ImageView& image, int component, int x, int y) {
  return read_sample(image.component(component).at(x, y), image.info().sample_bytes) >>
         image.info().depth.shift;
}

void set_sample(const ImageView& image, int component, int x, int y, int value) {
  write_sample(image.component(component).at(x, y), image.info().sample_bytes,
               value << image.info().depth.shift);
}

void fill_noise(const ImageView& image, Random& random) {
  const int white = image.info().sample_bytes == 2 ? image.info().depth.white() : 0xffff;
  paint(image, [&](int, int, int) { return static_cast<int>(random() & white); });
}

void fill_scene(const ImageView& image, Random& random) {
  const FormatInfo& info = image.info();
  const float scale = info.sample_bytes == 2 ? static_cast<float>(info.depth.white()) / 255 : 1;
  const uint32_t seed = random();
  paint(image, [&](int index, int column, int row) {
    const int x = column << info.components[index].shift_x;
    const int y = row << info.components[index].shift_y;
    const uint32_t patch = ((x + y / 3) / 97 * 7919U + (y + x / 5) / 61 * 104729U + seed) * 2654435761U;
    const bool chroma = info.model == ColorModel::Yuv && index > 0;
    const float tint = static_cast<float>(patch >> (8 + 5 * index) & 31) - 16;
    const float shade = static_cast<float>(patch >> 25) - 64 + 40 * std::sin(x * 0.011F + y * 0.007F);
    const float texture = (patch >> 4 & 3) * 6 * std::sin(x * 0.9F + (patch & 7) * y * 0.21F);
    const float noise = static_cast<float>(random() % 1024) / 128 - 4;
    const float value = 128 + (chroma ? 2 * tint + noise / 2 : tint + shade + texture + noise);
    return static_cast<int>(std::clamp(value, 0.0F, 255.0F) * scale);
  });
}

Picture noise_picture(Random& random, Format format, int width, int height, const Colorimetry& colorimetry) {
  Picture picture(random_layout(random, format, width, height), colorimetry);
  fill_noise(picture.view(), random);
  return picture;
}

Picture scene_picture(Random& random, Format format, int width, int height, const Colorimetry& colorimetry) {
  Picture picture(random_layout(random, format, width, height), colorimetry);
  fill_scene(picture.view(), random);
  return picture;
}

Picture repeated(const ImageView& tile, int width, int height, const Colorimetry& colorimetry) {
  Picture picture(ImageLayout::aligned(tile.format, width, height), colorimetry);
  const ImageView whole = picture.view();
  const Rectangle first{0, 0, std::min(tile.width, width), std::min(tile.height, height)};
  copy_on_host(whole.crop(first), tile.crop(first));
  const auto repeat_at = [&](const Rectangle& area) {
    copy_on_host(whole.crop(area), whole.crop({0, 0, area.width, area.height}));
  };
  for (int x = first.width; x < width; x *= 2) repeat_at({x, 0, std::min(x, width - x), first.height});
  for (int y = first.height; y < height; y *= 2) repeat_at({0, y, width, std::min(y, height - y)});
  return picture;
}

std::string difference(const ImageView& actual, const ImageView& expected, int tolerance) {
  const FormatInfo& info = expected.info();
  if (actual.width != expected.width || actual.height != expected.height) return "the sizes differ";
  for (int index = 0; index < std::min(info.component_count, actual.info().component_count); ++index) {
    const ComponentView ours = actual.component(index);
    const ComponentView right = expected.component(index);
    if (ours.width != right.width || ours.height != right.height) return "the subsampling differs";
    for (int y = 0; y < right.height; ++y) {
      const bool planar = ours.step == 1 && right.step == 1;
      if (planar && std::equal(right.at(0, y), right.at(right.width, y), ours.at(0, y))) continue;
      for (int x = 0; x < right.width; ++x) {
        const int got = read_sample(ours.at(x, y), info.sample_bytes);
        const int wanted = read_sample(right.at(x, y), info.sample_bytes);
        const int step = 1 << info.depth.shift;
        if (std::abs(got - wanted) <= tolerance * step && got % step == 0) continue;
        return std::string(info.name) + " " + std::to_string(expected.width) + "x" +
               std::to_string(expected.height) + ", component " + std::to_string(index) + " at (" +
               std::to_string(x) + ", " + std::to_string(y) + "): " + std::to_string(got) + " instead of " +
               std::to_string(wanted);
      }
    }
  }
  return {};
}

BackendPicture::BackendPicture(const Picture& picture, Stream& stream)
    : host_(picture), stream_(stream), buffer_(stream.image_memory(), picture.bytes().size()) {
  stream_.copy(buffer_.data(), host_.bytes().data(), host_.bytes().size());
  stream_.synchronize();
}

const Picture& BackendPicture::download() {
  stream_.copy(host_.bytes().data(), buffer_.data(), host_.bytes().size());
  stream_.synchronize();
  return host_;
}

}  // namespace cudaimage::test
