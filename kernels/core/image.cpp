#include "kernels/core/image.hpp"

#include <algorithm>
#include <cstring>

namespace cudaimage {
namespace {

int subsampled(int length, int shift) { return divide_up(length, 1 << shift); }

int rows_of(const ImageView& image, const ComponentInfo& part) {
  return part.shift_y == 0 ? image.height
                           : std::min(subsampled(image.height, part.shift_y), image.most_chroma_rows);
}

}  // namespace

ComponentView ImageView::component(int index) const {
  const ComponentInfo& part = info().components[index];
  const Plane& plane = planes[part.plane];
  return {plane.data + part.offset, plane.stride, part.step, subsampled(width, part.shift_x),
          rows_of(*this, part)};
}

SubsampledView ImageView::subsampled_component(int index) const {
  const ComponentInfo& part = info().components[index];
  return {component(index), part.shift_x, part.shift_y};
}

size_t ImageView::row_bytes(int plane) const {
  size_t bytes = 0;
  for (const ComponentInfo& part : info().components) {
    if (part.plane == plane) bytes = std::max(bytes, size_t(subsampled(width, part.shift_x)) * part.step);
  }
  return bytes;
}

int ImageView::rows(int plane) const {
  for (const ComponentInfo& part : info().components) {
    if (part.plane == plane) return rows_of(*this, part);
  }
  return 0;
}

ImageView ImageView::plane_bytes(int plane) const {
  return {Format::GRAY8, static_cast<int>(row_bytes(plane)), rows(plane), {planes[plane]}};
}

int ImageView::black(int component) const {
  if (component == 3) return 0;
  const int extra_bits = info().depth.bits + info().depth.shift - 8;
  if (info().model == ColorModel::Yuv && component > 0) return 128 << extra_bits;
  return colorimetry.full_range ? 0 : 16 << extra_bits;
}

ImageView ImageView::crop(const Rectangle& area) const {
  ImageView cropped = *this;
  cropped.width = area.width;
  cropped.height = area.height;
  for (int index = 0; index < info().component_count; ++index) {
    const ComponentInfo& part = info().components[index];
    int row = area.y >> part.shift_y;
    if (part.shift_y > 0) {
      row = std::min(row, most_chroma_rows - 1);
      cropped.most_chroma_rows = most_chroma_rows - row;
    }
    cropped.planes[part.plane].data = component(index).at(area.x >> part.shift_x, row) - part.offset;
  }
  return cropped;
}

ImageView ImageView::field(Field which) const {
  const int first_row = which == Field::Bottom ? 1 : 0;
  const auto own_rows = [&](int all) { return (all + 1 - first_row) / 2; };
  ImageView half = *this;
  half.height = own_rows(height);
  half.most_chroma_rows = std::max(own_rows(rows(1)), 1);
  for (int plane = 0; plane < info().plane_count; ++plane) {
    if (rows(plane) > first_row) half.planes[plane].data += first_row * planes[plane].stride;
    half.planes[plane].stride *= 2;
  }
  return half;
}

ImageLayout ImageLayout::aligned(Format format, int width, int height, size_t row_alignment) {
  const ImageView shape{format, width, height};
  ImageLayout layout{format, width, height};
  for (int plane = 0; plane < shape.info().plane_count; ++plane) {
    const size_t stride = round_up(shape.row_bytes(plane), row_alignment);
    layout.offsets[plane] = layout.size;
    layout.strides[plane] = static_cast<ptrdiff_t>(stride);
    layout.size += stride * shape.rows(plane);
  }
  return layout;
}

ImageView ImageLayout::view(uint8_t* base, const Colorimetry& colorimetry) const {
  ImageView image{format, width, height, {}, colorimetry};
  for (int plane = 0; plane < image.info().plane_count; ++plane) {
    image.planes[plane] = {base + offsets[plane], strides[plane]};
  }
  return image;
}

void copy_on_host(const ImageView& to, const ImageView& from) {
  for (int plane = 0; plane < from.info().plane_count; ++plane) {
    const Plane& target = to.planes[plane];
    const Plane& source = from.planes[plane];
    const size_t row_bytes = from.row_bytes(plane);
    const int rows = from.rows(plane);
    if (target.stride == source.stride && static_cast<size_t>(source.stride) == row_bytes) {
      std::memcpy(target.data, source.data, row_bytes * rows);
      continue;
    }
    for (int y = 0; y < rows; ++y) {
      std::memcpy(target.data + y * target.stride, source.data + y * source.stride, row_bytes);
    }
  }
}

void clear_padding(const ImageLayout& layout, uint8_t* base) {
  const ImageView image = layout.view(base);
  const int planes = image.info().plane_count;
  for (int plane = 0; plane < planes; ++plane) {
    const size_t row_bytes = image.row_bytes(plane), stride = layout.strides[plane];
    const int rows = image.rows(plane);
    uint8_t* first = image.planes[plane].data;
    for (int y = 0; stride > row_bytes && y < rows; ++y)
      std::fill(first + y * stride + row_bytes, first + (y + 1) * stride, 0);
    std::fill(first + rows * stride, base + (plane + 1 < planes ? layout.offsets[plane + 1] : layout.size),
              0);
  }
}

}  // namespace cudaimage
