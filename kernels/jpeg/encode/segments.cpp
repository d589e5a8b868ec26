#include "kernels/jpeg/encode/segments.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string_view>

#include "kernels/color/profile.hpp"
#include "kernels/jpeg/syntax/exif.hpp"
#include "kernels/jpeg/syntax/iptc.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

constexpr int kMaxWord = 65535;

// Appends a segment, and keeps its length field up to date.
class Segment {
 public:
  Segment(Bytes& file, uint8_t code) : file_(file), length_offset_(file.size() + 2) {
    file.insert(file.end(), {marker::kPrefix, code, 0, 0});
  }

  Segment& bytes(std::span<const uint8_t> values) {
    file_.insert(file_.end(), values.begin(), values.end());
    const size_t length = file_.size() - length_offset_;
    file_[length_offset_] = length >> 8;
    file_[length_offset_ + 1] = length;
    return *this;
  }

  Segment& byte(uint8_t value) { return bytes({&value, 1}); }
  Segment& word(int value) { return byte(value >> 8).byte(value); }
  Segment& text(std::string_view text) {
    return bytes({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  }
  Segment& identifier(std::string_view name) { return text(name).byte(0); }

 private:
  Bytes& file_;
  size_t length_offset_;
};

struct Density {
  int unit, across, down;
};

// With a unit too, the densities state the pixel aspect ratio, so the second follows from the first.
std::optional<Density> density_for_print(const Metadata& metadata) {
  constexpr double kMostDistortion = 0.03;
  const std::optional<Point> exact = metadata.derivation.resolution(metadata.density);
  if (metadata.density_unit == 0 || !exact) return std::nullopt;
  const double aspect = 1.0 * metadata.pixel_aspect_width / metadata.pixel_aspect_height;
  const double across = std::round(exact->x), down = std::round(across * aspect);
  const bool fits = std::min(across, down) >= 1 && std::max(across, down) <= kMaxWord &&
                    std::abs(exact->x * aspect / exact->y - 1) <= kMostDistortion;
  return fits
             ? std::optional(Density{metadata.density_unit, static_cast<int>(across), static_cast<int>(down)})
             : std::nullopt;
}

Density pixel_aspect_ratio(const Metadata& metadata) {
  const int64_t width = std::max(metadata.pixel_aspect_width, 1);
  const int64_t height = std::max(metadata.pixel_aspect_height, 1);
  const int64_t larger = std::max(width, height);
  const int64_t larger_density = std::min<int64_t>(larger / std::gcd(width, height), kMaxWord);
  const auto density = [&](int64_t side) {
    return std::max<int>((side * larger_density + larger / 2) / larger, 1);
  };
  return {0, density(width), density(height)};
}

void write_jfif(const Metadata& metadata, Bytes& file) {
  constexpr int kVersion = 0x0101;
  const Density density = density_for_print(metadata).value_or(pixel_aspect_ratio(metadata));
  Segment segment(file, marker::kApp0);
  segment.identifier("JFIF").word(kVersion).byte(density.unit).word(density.across).word(density.down);
  segment.byte(0).byte(0);  // no thumbnail
}

constexpr size_t kMostPayloadBytes = kMaxWord - 2;

void write_xmp(std::string_view packet, Bytes& file) {
  if (packet.empty() || kXmpName.size() + packet.size() > kMostPayloadBytes) return;
  Segment(file, marker::kApp1).text(kXmpName).text(packet);
}

// Photoshop's resources run on from segment to segment.
void write_iptc(std::span<const uint8_t> datasets, Bytes& file) {
  if (datasets.empty()) return;
  Bytes resource = {'8', 'B', 'I', 'M', kIptcResource >> 8, kIptcResource & 255, 0, 0};  // without a name
  for (const int shift : {24, 16, 8, 0}) resource.push_back(datasets.size() >> shift);
  resource.insert(resource.end(), datasets.begin(), datasets.end());
  resource.resize(round_up<size_t>(resource.size(), 2));
  for (std::span<const uint8_t> rest = resource; !rest.empty();) {
    const size_t size = std::min(rest.size(), kMostPayloadBytes - kPhotoshopName.size());
    Segment(file, marker::kApp13).text(kPhotoshopName).bytes(rest.first(size));
    rest = rest.subspan(size);
  }
}

void write_icc_profile(std::span<const uint8_t> profile, Bytes& file) {
  constexpr size_t kChunkBytes = kMaxWord - 16;
  const size_t chunks = divide_up(profile.size(), kChunkBytes);
  if (chunks > UINT8_MAX) throw std::invalid_argument("the ICC profile is larger than a JPEG file can hold");
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    const std::span<const uint8_t> rest = profile.subspan(chunk * kChunkBytes);
    Segment segment(file, marker::kApp2);
    segment.identifier("ICC_PROFILE").byte(chunk + 1).byte(chunks);
    segment.bytes(rest.first(std::min(rest.size(), kChunkBytes)));
  }
}

void write_quant_table(int slot, const QuantTable& table, Bytes& file) {
  std::array<uint8_t, kBlockSize> steps{};
  std::ranges::transform(kZigzag, steps.begin(), [&](int position) { return table[position]; });
  Segment(file, marker::kDqt).byte(slot).bytes(steps);
}

void write_frame_header(const Frame& frame, const Coding& coding, Bytes& file) {
  constexpr int kPrecision = 8;
  Segment segment(file, coding.script.is_progressive() ? marker::kSof2 : marker::kSof0);
  segment.byte(kPrecision).word(frame.height).word(frame.width).byte(frame.component_count);
  for (int index = 0; index < frame.component_count; ++index) {
    const int factors = frame.blocks_across_mcu(index) << 4 | frame.blocks_down_mcu(index);
    segment.byte(index + 1).byte(factors).byte(coding.quantization->slot_of(index));
  }
}

void write_huffman_table(int slot, int table_class, const HuffmanSpec& spec, Bytes& file) {
  Segment segment(file, marker::kDht);
  segment.byte(table_class << 4 | slot).bytes(spec.counts);
  segment.bytes(std::span(spec.symbols).first(spec.symbol_count()));
}

void write_scan_header(const Frame& frame, const ScanSpec& scan, Bytes& file) {
  Segment segment(file, marker::kSos);
  segment.byte(scan.component_count(frame));
  for (int index = 0; index < scan.component_count(frame); ++index) {
    const int component = scan.first_component() + index, slot = table_slot(component);
    segment.byte(component + 1)
        .byte((scan.has_dc_table() ? slot << 4 : 0) | (scan.has_ac_table() ? slot : 0));
  }
  segment.byte(scan.first).byte(scan.last).byte((scan.refines ? (scan.low_bit + 1) << 4 : 0) | scan.low_bit);
}

}  // namespace

void write_opening(const Frame& frame, const Metadata& metadata, Bytes& file) {
  file.push_back(marker::kPrefix);
  file.push_back(marker::kSoi);
  write_jfif(metadata, file);
  if (const Bytes exif = write_exif(metadata, frame.width, frame.height); !exif.empty())
    Segment(file, marker::kApp1).bytes(exif);
  write_xmp(metadata.xmp, file);
  write_icc_profile(color::fit_profile(metadata.icc_profile, frame.component_count == 1), file);
  write_iptc(iptc_without_pictures(metadata.iptc), file);
}

void write_frame_segments(const Frame& frame, const Coding& coding, Bytes& file) {
  for (int slot = 0; slot <= coding.quantization->slot_of(frame.component_count - 1); ++slot)
    write_quant_table(slot, coding.quantization->steps[slot], file);
  write_frame_header(frame, coding, file);
}

void write_scan_segments(const Frame& frame, const Coding& coding, int scan, const HuffmanSpecs& specs,
                         Bytes& file) {
  const ScanSpec& spec = coding.script.scans[scan];
  const int last_component = spec.first_component() + spec.component_count(frame) - 1;
  for (int slot = table_slot(spec.first_component()); slot <= table_slot(last_component); ++slot) {
    if (spec.has_dc_table()) write_huffman_table(slot, kDcClass, specs.slots[slot][kDcClass], file);
    if (spec.has_ac_table()) write_huffman_table(slot, kAcClass, specs.slots[slot][kAcClass], file);
  }
  if (scan == 0 && coding.restart_interval > 0) Segment(file, marker::kDri).word(coding.restart_interval);
  write_scan_header(frame, spec, file);
}

}  // namespace cudaimage::jpeg::encoder
