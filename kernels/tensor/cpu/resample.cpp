// The CPU runs the scaler's two passes, on planes of red, green and blue or on one of grey.
#include "kernels/tensor/resample.hpp"

#include "kernels/core/aligned_array.hpp"
#include "kernels/downscale/cpu/passes.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/tensor/cpu/resample.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::tensor::HWY_NAMESPACE {
namespace {

void make_grey(uint8_t* __restrict red, const uint8_t* green, const uint8_t* blue, int width) {
  for (int x = 0; x < width; ++x) red[x] = pixel_of(red[x], green[x], blue[x], ChannelOrder::Grey);
}

}  // namespace
}  // namespace cudaimage::tensor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::tensor {
namespace {

HWY_EXPORT(make_grey);

using scaling::kBandRows;
using scaling::Rows;

class Channels {
 public:
  Channels(int width, int height)
      : pitch_(spread_pitch(width)), height_(height), samples_(size_t{3} * pitch_ * height) {}

  Rows operator[](int channel) const {
    return {samples_.data() + size_t{1} * channel * pitch_ * height_, pitch_};
  }

 private:
  int pitch_, height_;
  AlignedArray<uint8_t> samples_;
};

// The samples that these windows read. One that lies outside the picture reads none.
Window span_of(std::span<const Window> windows) {
  int first = std::numeric_limits<int>::max(), end = 0;
  for (const Window& window : windows) {
    if (window.count > 0) first = std::min(first, window.first), end = std::max(end, window.end());
  }
  return end > 0 ? Window{first, end - first} : Window{0, 0};
}

// Taps as the scaler takes them, for a source that starts at sample `origin`.
class ScalerTaps {
 public:
  ScalerTaps(const Taps& taps, int origin) : weights_(taps.weights) {
    for (const Window& window : std::span(taps.windows, taps.axis.target_length))
      windows_.push_back({window.count > 0 ? window.first - origin : 0, window.count, 1});
  }

  scaling::TapsView view() const { return {windows_.data(), weights_, static_cast<int>(windows_.size())}; }

 private:
  std::vector<scaling::Window> windows_;
  const int32_t* weights_;
};

class Resampler {
 public:
  explicit Resampler(const Resampling& resampling)
      : source_(resampling.first.source),
        job_(resampling.second),
        width_(job_.across.axis.target_length),
        height_(job_.down.axis.target_length),
        planes_(job_.settings.order == ChannelOrder::Grey || source_.color_space == color::ColorSpace::Grey
                    ? 1
                    : 3),
        columns_(span_of(std::span(job_.across.windows, width_))),
        scaled_(width_, height_) {
    columns_ = {columns_.first / color::kRunPixels * color::kRunPixels,
                columns_.count + columns_.first % color::kRunPixels};
    columns_.count = std::max(columns_.count, 1);
  }

  void scale_width_first() const {
    const Window rows = span_of(std::span(job_.down.windows, height_));
    const ScalerTaps across(job_.across, columns_.first), down(job_.down, rows.first);
    const Channels narrowed(width_, std::max(rows.count, 1));
    for_each_band(rows.count, columns_.count, [&](int first, int count) {
      const Channels band = read({rows.first + first, count});
      for (int plane = 0; plane < planes_; ++plane)
        scaling::filter_across({band[plane], narrowed[plane].from(0, first)}, columns_.count, across.view(),
                               count);
    });
    for_each_band(height_, width_, [&](int first, int count) {
      for (int plane = 0; plane < planes_; ++plane)
        scaling::filter_down({narrowed[plane], scaled_[plane].from(0, first)}, width_, down.view(), first,
                             count);
    });
  }

  void scale_height_first() const {
    const ScalerTaps across(job_.across, columns_.first);
    for_each_band(height_, kPixelsWorthAThread, [&](int first, int count) {
      const Window rows = span_of(std::span(job_.down.windows + first, count));
      const Channels band = read(rows), shortened(columns_.count, count);
      const ScalerTaps down(job_.down, rows.first);
      for (int plane = 0; plane < planes_; ++plane) {
        scaling::filter_down({band[plane], shortened[plane]}, columns_.count, down.view(), first, count);
        scaling::filter_across({shortened[plane], scaled_[plane].from(0, first)}, columns_.count,
                               across.view(), count);
      }
    });
  }

  void write() const {
    const int bytes = job_.settings.value_bytes();
    for_each_band(job_.settings.height, job_.settings.width, [&](int first, int count) {
      for (int y = first; y < first + count; ++y) {
        for (int channel = 0; channel < job_.settings.channels(); ++channel) {
          if (bytes == 1) write_row<uint8_t>(channel, y);
          if (bytes == 2) write_row<uint16_t>(channel, y);
          if (bytes == 4) write_row<uint32_t>(channel, y);
        }
      }
    });
  }

 private:
  static constexpr int kPixelsWorthAThread = 1 << 19;

  template <class Work>
  static void for_each_band(int rows, int width, Work work) {
    parallel_for(rows, round_up(divide_up(kPixelsWorthAThread, width), kBandRows), [&](int begin, int end) {
      for (int first = begin; first < end; first += kBandRows) work(first, std::min(kBandRows, end - first));
    });
  }

  Channels read(const Window& rows) const {
    Channels band(columns_.count, std::max(rows.count, 1));
    const auto plane = [&](int index) { return Plane{band[index].data, band[index].stride}; };
    color::read_rgb_on_cpu(source_, {columns_.first, rows.first, columns_.count, rows.count},
                           {plane(0), plane(1), plane(2)});
    for (int y = 0; y < rows.count && job_.settings.order == ChannelOrder::Grey; ++y)
      HWY_DYNAMIC_DISPATCH(make_grey)(band[0].row(y), band[1].row(y), band[2].row(y), columns_.count);
    return band;
  }

  template <class Value>
  void write_row(int channel, int y) const {
    const int color = job_.values_at(0, 0).color(channel), row = y - job_.down.axis.target_begin,
              slot_width = job_.settings.width;
    const uint32_t* values = job_.values + channel * kSampleValues;
    const ptrdiff_t first = job_.values_at(job_.flips ? slot_width - 1 : 0, y).index(channel);
    const ptrdiff_t step = (job_.flips ? -1 : 1) * job_.values_at(1, 0).first;
    Value* const target = reinterpret_cast<Value*>(job_.slot) + first;
    const bool has_picture = row >= 0 && row < height_;
    const int left = has_picture ? job_.across.axis.target_begin : 0, right = has_picture ? left + width_ : 0;
    const auto bar = static_cast<Value>(values[job_.bar_pixel() >> 8 * color & 0xff]);
    const uint8_t* samples = scaled_[std::min(color, planes_ - 1)].row(has_picture ? row : 0);
    for (int x = 0; x < left; ++x) target[x * step] = bar;
    for (int x = left; x < right; ++x) target[x * step] = static_cast<Value>(values[samples[x - left]]);
    for (int x = right; x < slot_width; ++x) target[x * step] = bar;
  }

  const color::RgbSource& source_;
  const SecondPass& job_;
  int width_, height_, planes_;
  Window columns_;
  Channels scaled_;
};

}  // namespace

void resample_on_cpu(const Resampling& resampling) {
  const SecondPass& second = resampling.second;
  for (const Taps& taps : {second.across, second.down}) {
    for (int target = 0; target < taps.axis.target_length; ++target) taps.make(target);
  }
  for (int index = 0; index < second.settings.channels() * kSampleValues; ++index) second.make_value(index);
  const Resampler resampler(resampling);
  second.height_first ? resampler.scale_height_first() : resampler.scale_width_first();
  resampler.write();
}

}  // namespace cudaimage::tensor
#endif
