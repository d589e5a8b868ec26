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

// `reader` stands at the data of the first scan.
void check_scan_count(SegmentReader reader) {
  int scans = 1;
  while (const std::optional<Segment> segment = reader.next()) {
    if (segment->code == marker::kSos && ++scans > kMaxScans) {
      throw UnusableFile("the file is past the limit of " + std::to_string(kMaxScans) + " scans");
    }
  }
}

size_t block_count(const Frame& frame) {
  size_t in_mcu = 0;
  for (int index = 0; index < frame.component_count; ++index)
    in_mcu += frame.components[index].sampling_x * frame.components[index].sampling_y;
  return in_mcu * frame.mcus_across() * frame.mcus_down();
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
  if (color_space == ColorSpace::Grey) return Format::GRAY8;
  if (color_space != ColorSpace::YCbCr) return Format::RGB;
  const auto is_reduced = [&](int index, int across, int down) {
    const Component& component = frame.components[index];
    return component.sampling_x * across == frame.max_sampling_x &&
           component.sampling_y * down == frame.max_sampling_y;
  };
  if (is_reduced(0, 1, 1) && is_reduced(1, 2, 2) && is_reduced(2, 2, 2)) return Format::I420;
  if (is_reduced(0, 1, 1) && is_reduced(1, 2, 1) && is_reduced(2, 2, 1)) return Format::Y42B;
  return Format::Y444;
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
  if (!one_scan) check_scan_count(reader);

  Header header;
  header.width = frame.width;
  header.height = frame.height;
  header.sequential_huffman = frame.sequential_huffman();
  header.scan_offset = reader.offset();
  header.scans_end = scans_end;
  header.plain_scan =
      header.sequential_huffman && one_scan && scan.interval_count() == 1 && scans_end <= likely_end;
  header.quirks = coding.quirks();
  if (reader.skipped_bytes()) note(header.quirks, Quirk::SpareBytes);
  annotations.fill_in(header, frame);
  header.natural_format = natural_format(frame, header.color_space);
  return header;
}

}  // namespace cudaimage::jpeg
