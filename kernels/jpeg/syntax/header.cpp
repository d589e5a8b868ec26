#include "kernels/jpeg/syntax/header.hpp"

#include <algorithm>
#include <string>

#include "kernels/jpeg/syntax/annotations.hpp"
#include "kernels/jpeg/syntax/coding_state.hpp"
#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

void check_size(const Frame& frame, uint64_t max_pixels) {
  const auto refuse = [&](const std::string& limit) {
    throw UnusableFile("a picture of " + std::to_string(frame.width) + "x" + std::to_string(frame.height) +
                       " is past the limit of " + limit);
  };
  if (uint64_t(frame.width) * frame.height > max_pixels)
    refuse(std::to_string(max_pixels) + " pixels (max-pixels)");
  if (std::max(frame.width, frame.height) > kMaxSide) refuse(std::to_string(kMaxSide) + " pixels a side");
}

// Of 8x8 samples.
size_t block_count(const Frame& frame) {
  size_t in_mcu = 0;
  for (int index = 0; index < frame.component_count; ++index)
    in_mcu += frame.components[index].sampling_x * frame.components[index].sampling_y;
  return in_mcu * divide_up(frame.width, kBlockSide * frame.max_sampling_x) *
         divide_up(frame.height, kBlockSide * frame.max_sampling_y);
}

// For a scan header that may be broken.
size_t blocks_in_scan(const Frame& frame, ByteSpan payload) {
  const auto components = std::span(frame.components).first(frame.component_count);
  if (payload.size() < 2 || payload[0] != 1) return block_count(frame);
  size_t blocks = 0;
  for (const Component& component : components) {
    if (component.id == payload[1])
      blocks = std::max(
          blocks, size_t(divide_up(component.width, kBlockSide)) * divide_up(component.height, kBlockSide));
  }
  return blocks;
}

// `reader` stands at the data of the first scan.
void check_scan_count(SegmentReader reader, const Frame& frame) {
  int scans = 1;
  size_t blocks = block_count(frame);
  while (const std::optional<Segment> segment = reader.next()) {
    if (segment->code != marker::kSos) continue;
    if (++scans > kMaxScans)
      throw UnusableFile("the file is past the limit of " + std::to_string(kMaxScans) + " scans");
    blocks += blocks_in_scan(frame, segment->payload);
    if (blocks > std::max(kMaxPasses * block_count(frame), kAlwaysAllowedBlocks)) {
      throw UnusableFile("the scans are past the limit of " + std::to_string(kMaxPasses) +
                         " passes over the picture");
    }
  }
}

// Reads no further than the limit.
size_t find_scans_end(ByteSpan file, size_t offset, const Frame& frame, bool one_scan) {
  const size_t limit = block_count(frame) * kMaxScanBytesPerBlock + kMaxSpareScanBytes;
  SegmentReader reader(file.first(std::min(file.size(), offset + limit + 2)), offset);
  reader.skip_scan();
  size_t end = reader.offset();
  while (const std::optional<Segment> segment = one_scan ? std::nullopt : reader.next()) {
    if (segment->code == marker::kSos) reader.skip_scan();
    end = reader.offset();
  }
  if (end - offset <= limit) return end;
  throw UnusableFile("the scan data is past the limit of " + std::to_string(limit >> 20) +
                     " MiB for a picture of " + std::to_string(frame.width) + "x" +
                     std::to_string(frame.height));
}

Format natural_format(const Frame& frame, ColorSpace color_space) {
  const bool deep = frame.precision > 8;
  if (color_space == ColorSpace::Grey) return deep ? Format::GRAY16_LE : Format::GRAY8;
  if (color_space != ColorSpace::YCbCr || frame.lossless) {
    if (deep) return Format::RGBA64_LE;
    return color_space == ColorSpace::Unknown && frame.component_count == 4 ? Format::RGBA : Format::RGB;
  }
  const auto is_reduced = [&](int index, int across, int down) {
    const Component& component = frame.components[index];
    return component.sampling_x * across == frame.max_sampling_x &&
           component.sampling_y * down == frame.max_sampling_y;
  };
  const auto has_chroma = [&](int down) {
    return is_reduced(0, 1, 1) && is_reduced(1, 2, down) && is_reduced(2, 2, down);
  };
  return planar_yuv_format({frame.precision}, has_chroma(1) || has_chroma(2), has_chroma(2));
}

// A thread takes each interval of such a scan.
bool has_short_intervals(const Scan& scan, size_t bytes) {
  constexpr size_t kShortBytes = 160;
  return scan.coding == Coding::Blocks && bytes <= kShortBytes * scan.interval_count();
}

}  // namespace

const char* describe(Quirk quirk) {
  switch (quirk) {
    case Quirk::MissingHuffmanTables:
      return "the frame has no Huffman tables, so the standard ones are used";
    case Quirk::SpareBytes:
      return "spare bytes stand before a marker";
    case Quirk::WrongSpectralFields:
      return "a sequential scan has the spectral fields of a progressive one";
    case Quirk::BrokenExif:
      return "the EXIF data is broken, so the orientation is unknown";
    case Quirk::BrokenIccProfile:
      return "the ICC profile is incomplete, so it is left out";
    case Quirk::Count:
      break;
  }
  return "";
}

Format Header::default_format(Orientation turn) const {
  const FormatInfo& info = format_info(natural_format);
  Format format = natural_format;
  if (info.depth.is_deep() && !can_be_deep())
    format = info.model == ColorModel::Rgb ? Format::RGB : planar_twin(format);
  if (!swaps_sides(turn)) return format;
  // No format has 4:4:0.
  return format == Format::Y42B ? Format::Y444 : (format == Format::I422_12LE ? Format::Y444_12LE : format);
}

Header read_header(std::span<const uint8_t> file, uint64_t max_pixels) {
  if (!starts_with_soi(file)) {
    throw UnusableFile("not a JPEG: the data does not start with an SOI marker");
  }
  if (file.size() > kMaxFileBytes) {
    throw UnusableFile("the frame is past the limit of " + std::to_string(kMaxFileBytes >> 20) + " MiB");
  }
  SegmentReader reader(file, 2);
  CodingState coding;
  Annotations annotations;
  std::optional<Segment> segment;
  while ((segment = reader.next()) && segment->code != marker::kSos) {
    if (!coding.apply(*segment)) annotations.read(*segment);
  }
  const Frame& frame = coding.frame();
  check_size(frame, max_pixels);
  if (!segment) throw UnusableFile("the header is cut off before the first scan");
  const Scan scan = coding.read_scan(segment->payload);
  const bool one_scan = !frame.progressive && scan.component_count == frame.component_count;
  // Only a file that is longer than its picture can need is worth a search.
  const size_t likely_end = reader.offset() + block_count(frame) * kMostBlockBytes;
  const size_t scans_end =
      file.size() <= likely_end ? file.size() : find_scans_end(file, reader.offset(), frame, one_scan);
  if (!one_scan) check_scan_count(reader, frame);

  Header header;
  header.width = frame.width;
  header.height = frame.height;
  header.precision = frame.precision;
  header.has_deep_planes = frame.has_deep_planes();
  header.is_arithmetic = frame.arithmetic;
  header.is_progressive = frame.progressive;
  header.component_count = frame.component_count;
  header.is_quick = !frame.progressive && !frame.arithmetic;
  header.scan_offset = reader.offset();
  header.scans_end = scans_end;
  header.plain_scan =
      header.is_quick && one_scan && scans_end <= likely_end &&
      (scan.interval_count() == 1 || has_short_intervals(scan, scans_end - header.scan_offset));
  header.quirks = coding.quirks();
  if (reader.skipped_bytes()) note(header.quirks, Quirk::SpareBytes);
  annotations.fill_in(header, frame);
  header.natural_format = natural_format(frame, header.color_space);
  return header;
}

}  // namespace cudaimage::jpeg
