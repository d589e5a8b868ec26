#include <span>

#include "kernels/color/to_srgb_run.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/color/cpu/from_planes.cpp"
#include "kernels/core/simd.hpp"

#include "kernels/color/cpu/lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {
namespace {

template <int kPasses>
void double_across(const Upsampler& source, const uint8_t* nearer, const uint8_t* farther, int left,
                   int count, uint8_t* line) {
  uint16_t* __restrict pairs = reinterpret_cast<uint16_t*>(line);
  const auto pair = [=](int before, int own, int after) -> uint16_t {
    const auto sample = [=](int x) { return kPasses == 1 ? nearer[x] : triangle(nearer[x], farther[x]); };
    return triangle_sample<kPasses>(triangle(sample(own), sample(before)), 0) |
           triangle_sample<kPasses>(triangle(sample(own), sample(after)), 1) << 8;
  };
  const int first = left / 2, last = (left + count - 1) / 2;
  for (int x = first + 1; x < last; ++x) pairs[x - first] = pair(x - 1, x, x + 1);
  for (const int x : {first, last}) pairs[x - first] = pair(source.column(x - 1), x, source.column(x + 1));
}

// Returns `count` pixels from `left` on: in `line`, or in the plane if that holds them as they are.
const uint8_t* upsample(const Upsampler& source, int left, int y, int count, uint8_t* __restrict line) {
  using enum Upsampler::Method;
  const ComponentView& plane = source.plane;
  const uint8_t* nearer = plane.at(0, y * source.from_y / source.to_y);
  if (source.method == TriangleAcross) {
    double_across<1>(source, nearer, nearer, left, count, line);
  } else if (source.method == TriangleBoth) {
    double_across<2>(source, nearer, plane.at(0, source.farther_row(y)), left, count, line);
  } else if (source.method == TriangleDown) {
    const uint8_t* farther = plane.at(0, source.farther_row(y));
    const uint8_t odd = y % 2;
    for (int x = left; x < left + count; ++x)
      line[x - left] = triangle_sample<1>(triangle(nearer[x], farther[x]), odd);
  } else if (source.from_x == source.to_x) {
    return nearer + left;
  } else if (const int times = source.to_x / source.from_x;
             source.to_x % source.from_x == 0 && left % times == 0) {
    repeat(nearer + left / times, divide_up(count, times), times, line);
  } else {
    for (int x = 0; x < count; x += kRunPixels) std::ranges::copy(source.run(left + x, y).samples, line + x);
  }
  return line;
}

class RgbReader {
 public:
  RgbReader(const RgbSource& source, int left, int count)
      : source_(source), left_(left), count_(count), lines_(7, count) {
    if (source.color_space == ColorSpace::Grey) std::fill_n(lines_[1], count, jfif_colors::kNeutral);
  }

  // The result lies in `wanted` if that takes no copy, and otherwise lasts until the next call.
  Colors read(int y, const std::array<uint8_t*, 3>& wanted) const {
    const ColorSpace space = source_.color_space;
    Colors colors{plane(0, y), lines_[1], lines_[1]};
    if (space != ColorSpace::Grey) colors = {colors[0], plane(1, y), plane(2, y)};
    if (space == ColorSpace::Grey) {
      colors.fill(transform_line(source_.to_rgb, 0, colors, count_, wanted[0]));
    } else if (space != ColorSpace::Rgb && space != ColorSpace::Cmyk) {
      colors = transform_colors(source_.to_rgb, colors, count_, wanted);
    }
    if (!has_inks(space)) return colors;
    const uint8_t* black = plane(3, y);
    for (int index = 0; index < 3; ++index) {
      if (colors[index] != wanted[index]) std::memcpy(wanted[index], colors[index], count_);
      add_black(black, space == ColorSpace::Ycck, count_, wanted[index]);
    }
    return {wanted[0], wanted[1], wanted[2]};
  }

  Colors read(int y) const { return read(y, {lines_[4], lines_[5], lines_[6]}); }

 private:
  const uint8_t* plane(int index, int y) const {
    return upsample(source_.planes[index], left_, y, count_, lines_[index]);
  }

  static void add_black(const uint8_t* black, bool invert, int count, uint8_t* __restrict line) {
    for (int x = 0; x < count; ++x) line[x] = with_black_ink(line[x], black[x], invert);
  }

  const RgbSource& source_;
  int left_, count_;
  Lines<> lines_;
};

// Gives out the rows of a target, or if those are not contiguous, a band that flush() copies there.
class RowWriter {
 public:
  RowWriter(const Target& target, int bytes, int top, int rows)
      : target_(target),
        bytes_(bytes),
        top_(top),
        rows_(rows),
        band_(is_direct() ? 0 : rows, target.width * bytes) {}

  uint8_t* row(int y) const { return is_direct() ? target_.at(0, y) : band_[y - top_]; }

  void flush() const {
    if (is_direct()) return;
    copy_grid({target_.at(0, top_), target_.step_x, target_.step_y}, {band_[0], bytes_, band_.pitch()},
              target_.width, rows_, bytes_);
  }

 private:
  bool is_direct() const { return target_.step_x == bytes_; }

  const Target& target_;
  int bytes_, top_, rows_;
  Lines<> band_;
};

void read_planes(const RgbReader& reader, int y, int count, const std::array<uint8_t*, 3>& rows) {
  const Colors colors = reader.read(y, rows);
  for (int index = 0; index < 3; ++index) {
    if (colors[index] != rows[index]) std::memcpy(rows[index], colors[index], count);
  }
}

void read_rgb_area(const RgbSource& source, const Rectangle& area, const std::array<Plane, 3>& planes) {
  const RgbReader reader(source, area.x, area.width);
  for (int y = 0; y < area.height; ++y) {
    const auto row = [&](int index) { return planes[index].data + y * planes[index].stride; };
    read_planes(reader, area.y + y, area.width, {row(0), row(1), row(2)});
  }
}

void convert_rgb_rows(const RgbConversion& job, int begin, int end) {
  const int width = job.target.width, bytes = job.pixel_bytes;
  const RgbReader reader(job.source, 0, width);
  const RowWriter writer(job.target, bytes, begin, end - begin);
  if (bytes == 1) {
    const RowWriter green(job.green, 1, begin, end - begin), blue(job.blue, 1, begin, end - begin);
    for (int y = begin; y < end; ++y)
      read_planes(reader, y, width, {writer.row(y), green.row(y), blue.row(y)});
    green.flush();
    blue.flush();
    return writer.flush();
  }
  const std::vector<uint8_t> opaque(width, 255);
  for (int y = begin; y < end; ++y) {
    const Colors colors = reader.read(y);
    std::array<const uint8_t*, kMaxComponents> lines{};
    for (int byte = 0; byte < bytes; ++byte) {
      const uint32_t channel = job.byte_order >> 4 * byte & 3;
      lines[byte] = channel < 3 ? colors[channel] : opaque.data();
    }
    interleave(lines, bytes, width, writer.row(y));
  }
  writer.flush();
}

// `sums` has room for a column on either side, since the edges' boxes may stick out.
void take_box_means(const ComponentConversion& part, const uint8_t* upper, const uint8_t* lower,
                    uint16_t* __restrict sums, uint8_t* __restrict means) {
  const int width = part.width, count = part.target.width;
  for (int x = 0; x < width; ++x) sums[x] = upper[x] + lower[x];
  if (part.box_width == 1) {
    for (int x = 0; x < count; ++x) means[x] = box_mean(sums[x], 1);
    return;
  }
  sums[-1] = sums[0];
  sums[width] = sums[width - 1];
  const uint16_t* columns = sums - part.lag_x;
  for (ptrdiff_t x = 0; x < count; ++x)
    means[x] = box_mean(static_cast<uint16_t>(columns[2 * x] + columns[2 * x + 1]), 2);
}

void convert_component_rows(const YuvConversion& job, const ComponentConversion& part, int begin, int end) {
  using Input = ComponentConversion::Input;
  const RowWriter writer(part.target, 1, begin, end - begin);
  const RgbReader reader(job.source, 0, part.width);
  const Lines lines(2, part.width);
  const Lines<uint16_t> sums(1, part.width);
  const auto read = [&](int y, int row) -> const uint8_t* {
    const int from = clamp(y * part.box_height + row - part.lag_y, 0, part.height - 1);
    if (part.input == Input::Plane) return upsample(part.plane, 0, from, part.width, lines[row]);
    return transform_line(job.from_rgb, part.component, reader.read(from), part.width, lines[row]);
  };
  for (int y = begin; y < end; ++y) {
    if (part.input == Input::Neutral) {
      std::fill_n(writer.row(y), part.target.width, jfif_colors::kNeutral);
    } else if (const uint8_t* upper = read(y, 0); part.box_width == 1 && part.box_height == 1) {
      std::memcpy(writer.row(y), upper, part.target.width);
    } else {
      take_box_means(part, upper, part.box_height == 2 ? read(y, 1) : upper, sums[0] + 1, writer.row(y));
    }
  }
  writer.flush();
}

}  // namespace
}  // namespace cudaimage::color::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::color {
namespace {

// Whole bands, so that a turned one fills cache lines.
int rows_worth_a_thread(int width) {
  constexpr int kBandRows = 64, kPixels = 1 << 17;
  return round_up(divide_up(kPixels, width), kBandRows);
}

}  // namespace

HWY_EXPORT(read_rgb_area);
HWY_EXPORT(convert_rgb_rows);
HWY_EXPORT(convert_component_rows);

void read_rgb_on_cpu(const RgbSource& source, const Rectangle& area, const std::array<Plane, 3>& planes) {
  HWY_DYNAMIC_DISPATCH(read_rgb_area)(source, area, planes);
}

void convert_on_cpu(const SrgbConversion& job) {
  constexpr int kRowsInTask = 32;
  parallel_for(job.planes[0].height, kRowsInTask, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < job.planes[0].width; x += kRunPixels) convert_srgb_run(job, x, y);
    }
  });
}

void convert_on_cpu(const RgbConversion& job) {
  parallel_for(job.target.height, rows_worth_a_thread(job.target.width), [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(convert_rgb_rows)(job, begin, end);
  });
}

void convert_on_cpu(const YuvConversion& job) {
  for (const ComponentConversion& part : std::span(job.components).first(job.component_count)) {
    parallel_for(part.target.height, rows_worth_a_thread(part.target.width), [&](int begin, int end) {
      HWY_DYNAMIC_DISPATCH(convert_component_rows)(job, part, begin, end);
    });
  }
}

}  // namespace cudaimage::color
#endif
