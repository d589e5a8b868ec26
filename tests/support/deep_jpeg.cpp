#include "tests/support/deep_jpeg.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "tests/support/jpeg_bytes.hpp"

namespace cudaimage::test {
namespace {

constexpr int kCategories = 17;

Bytes word(size_t value) { return {static_cast<uint8_t>(value >> 8), static_cast<uint8_t>(value)}; }

Bytes segment(uint8_t code, const Bytes& payload) {
  return join({{marker::kPrefix, code}, word(payload.size() + 2), payload});
}

int category_of(int difference) { return std::bit_width(static_cast<unsigned>(std::abs(difference))); }

class BitWriter {
 public:
  void put(int value, int length) {
    pending_ = pending_ << length | (value & ((1 << length) - 1));
    for (count_ += length; count_ >= 8; count_ -= 8) {
      bytes.push_back(static_cast<uint8_t>(pending_ >> (count_ - 8)));
      if (bytes.back() == marker::kPrefix) bytes.push_back(marker::kStuffing);
    }
  }

  void pad() { put(-1, (8 - count_) % 8); }

  Bytes bytes;

 private:
  uint32_t pending_ = 0;
  int count_ = 0;
};

// Its table, restart interval, header and data.
class LosslessScan {
 public:
  LosslessScan(const ImageView& image, const LosslessSettings& settings, int first, int count)
      : image_(image), settings_(settings), first_(first), count_(count) {
    const bool in_pixels = count == 1 && first == 0;
    mcus_across_ = divide_up(image.width, in_pixels ? 1 : settings.first_sampling_x);
    mcus_down_ = divide_up(image.height, in_pixels ? 1 : settings.first_sampling_y);
    for (int mcu = 0; mcu < mcus_across_ * mcus_down_; ++mcu) add_mcu(mcu % mcus_across_, mcu / mcus_across_);
  }

  Bytes bytes() const {
    std::array<int, kCategories> counts{}, rank{};
    for (const int16_t difference : differences_) ++counts[category_of(difference)];
    Bytes symbols(kCategories), header{static_cast<uint8_t>(count_)};
    std::iota(symbols.begin(), symbols.end(), 0);
    std::ranges::stable_sort(symbols, std::greater(), [&](int category) { return counts[category]; });
    for (int index = 0; index < kCategories; ++index) rank[symbols[index]] = index;
    for (int index = first_; index < first_ + count_; ++index)
      header = join({header, {uint8_t(index + 1), 0}});
    const Bytes two_codes_of_each_length = {0, 2, 2, 2, 2, 2, 2, 2, 2, 1, 0, 0, 0, 0, 0, 0};
    return join(
        {segment(marker::kDht, join({{0}, two_codes_of_each_length, symbols})),
         segment(marker::kDri, word(settings_.restart_rows * mcus_across_)),
         segment(marker::kSos,
                 join({header, {uint8_t(settings_.predictor), 0, uint8_t(settings_.point_transform)}})),
         data(rank)});
  }

 private:
  void add_mcu(int mcu_x, int mcu_y) {
    for (int index = first_; index < first_ + count_; ++index) {
      const bool is_grouped = index == 0 && count_ > 1;
      const int across = is_grouped ? settings_.first_sampling_x : 1,
                down = is_grouped ? settings_.first_sampling_y : 1;
      const int top = settings_.restart_rows == 0 ? 0 : (mcu_y - mcu_y % settings_.restart_rows) * down;
      for (int unit = 0; unit < across * down; ++unit) {
        const int x = mcu_x * across + unit % across, y = mcu_y * down + unit / across;
        differences_.push_back(static_cast<int16_t>(value(index, x, y) - prediction(index, x, y, top)));
      }
    }
  }

  int value(int index, int x, int y) const {
    if (index > 0) x *= settings_.first_sampling_x, y *= settings_.first_sampling_y;
    return lossless_sample(image_, settings_, index, std::min(x, image_.width - 1),
                           std::min(y, image_.height - 1)) >>
           settings_.point_transform;
  }

  int prediction(int index, int x, int y, int top) const {
    if (y == top)
      return x == 0 ? 1 << (settings_.precision - settings_.point_transform - 1) : value(index, x - 1, y);
    if (x == 0) return value(index, 0, y - 1);
    const int a = value(index, x - 1, y), b = value(index, x, y - 1), c = value(index, x - 1, y - 1);
    return std::array{
        a, b, c, a + b - c, a + ((b - c) >> 1), b + ((a - c) >> 1), (a + b) / 2}[settings_.predictor - 1];
  }

  Bytes data(const std::array<int, kCategories>& rank) const {
    const size_t interval = differences_.size() / mcus_down_ *
                            (settings_.restart_rows == 0 ? mcus_down_ : settings_.restart_rows);
    BitWriter writer;
    for (size_t index = 0; index < differences_.size(); ++index) {
      if (index > 0 && index % interval == 0) {
        writer.pad();
        writer.bytes.push_back(marker::kPrefix);
        writer.bytes.push_back(marker::kRst0 + (index / interval - 1) % 8);
      }
      const int difference = differences_[index], category = category_of(difference);
      const int length = 2 + rank[category] / 2;
      writer.put((1 << length) - 4 + rank[category] % 2, length);
      writer.put(difference - (difference < 0), category % 16);
    }
    writer.pad();
    return writer.bytes;
  }

  const ImageView& image_;
  const LosslessSettings& settings_;
  int first_, count_;
  int mcus_across_ = 0, mcus_down_ = 0;
  std::vector<int16_t> differences_;
};

}  // namespace

int lossless_sample(const ImageView& image, const LosslessSettings& settings, int component, int x, int y) {
  if (component > 0) x -= x % settings.first_sampling_x, y -= y % settings.first_sampling_y;
  return sample(image, component, x, y) >> (16 - settings.precision + settings.point_transform)
                                               << settings.point_transform;
}

Bytes lossless_jpeg(const ImageView& image, const LosslessSettings& settings) {
  Bytes frame = join(
      {{uint8_t(settings.precision)}, word(image.height), word(image.width), {uint8_t(settings.components)}});
  for (int index = 0; index < settings.components; ++index) {
    const int factors = index == 0 ? settings.first_sampling_x << 4 | settings.first_sampling_y : 0x11;
    frame = join({frame, {uint8_t(index + 1), uint8_t(factors), 0}});
  }
  Bytes file = join({{marker::kPrefix, marker::kSoi}, segment(marker::kSof3, frame)});
  const int in_scan = settings.scans_apart ? 1 : settings.components;
  for (int first = 0; first < settings.components; first += in_scan)
    file = join({file, LosslessScan(image, settings, first, in_scan).bytes()});
  return join({file, {marker::kPrefix, marker::kEoi}});
}

Bytes with_twelve_bits(Bytes file) {
  const size_t frame = find_markers(file, marker::kSof0, marker::kSof0 + 2).at(0);
  file[frame + 1] += file[frame + 1] == marker::kSof0;
  file[frame + 4] = 12;
  for (std::vector<size_t> tables = find_markers(file, marker::kDqt, marker::kDqt); !tables.empty();
       tables.pop_back()) {
    const size_t at = tables.back(), end = segment_end(file, at);
    const int bytes = 1 + (file[at + 4] >> 4);
    Bytes payload{static_cast<uint8_t>(file[at + 4] | 0x10)};
    for (size_t entry = at + 5; entry < end; entry += bytes)
      payload = join({payload, word(16 * (bytes == 1 ? file[entry] : file[entry] << 8 | file[entry + 1]))});
    file = inserted(erased(file, at, end), at, segment(marker::kDqt, payload));
  }
  return file;
}

}  // namespace cudaimage::test
