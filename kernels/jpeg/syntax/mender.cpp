#include "kernels/jpeg/syntax/mender.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

#include "kernels/jpeg/syntax/frame.hpp"
#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr size_t kHeightAt = 1, kComponentsAt = 6;

// Of the first table in a DQT or DHT payload; more than the payload if it is broken.
size_t table_bytes(uint8_t code, ByteSpan payload) {
  if (code == marker::kDqt) return 1 + (payload[0] >> 4 ? 2 : 1) * kBlockSize;
  const ByteSpan counts = payload.subspan(1, std::min<size_t>(payload.size() - 1, kMaxCodeLength));
  return std::accumulate(counts.begin(), counts.end(), size_t{1} + kMaxCodeLength);
}

// A DNL marker ends the first scan. That is searched only where it costs little or the file is lost without.
std::optional<int> height_in_dnl(ByteSpan file, size_t scan_offset, bool search) {
  constexpr size_t kTailBytes = 32, kMostPadding = 4096;
  const ByteSpan last = file.last(std::min(file.size() - scan_offset, kMostPadding));
  file = file.first(file.size() - last.size() + without_padding(last).size());
  SegmentReader reader(file,
                       search ? scan_offset : std::max(scan_offset + kTailBytes, file.size()) - kTailBytes);
  const std::optional<Segment> after_scan = reader.next();
  if (!after_scan || after_scan->code != marker::kDnl || after_scan->payload.size() != 2) return std::nullopt;
  return big_endian16(after_scan->payload, 0);
}

// EXIF and XMP share a marker.
using SegmentKind = std::pair<uint8_t, std::string_view>;

SegmentKind kind_of(const Segment& segment) {
  return {segment.code, as_text(segment.payload).substr(0, kSegmentNameBytes)};
}

// The file without the SOI and EOI markers in its header, from `offset` on. As in ffmpeg, the segments before
// such a marker still count, unless they are said again or were those of another frame. Empty without a scan.
std::vector<uint8_t> with_one_header(ByteSpan file, size_t offset) {
  struct Part {
    Segment segment;
    int start;  // of the header
  };
  std::vector<Part> parts;
  std::map<SegmentKind, int> last_start;  // that has each kind
  int starts = 0, frame_start = -1, first_start = 0;
  SegmentReader reader(file, offset);
  std::optional<Segment> segment;
  while (!(segment = reader.next()) || segment->code != marker::kSos) {
    if (!segment) {
      if (!reader.pass_soi_or_eoi()) return {};
      ++starts;
      continue;
    }
    if (marker::is_start_of_frame(segment->code) && frame_start != starts)
      first_start = std::exchange(frame_start, starts) + 1;
    last_start[kind_of(*segment)] = starts;
    parts.push_back({*segment, starts});
  }
  std::vector<uint8_t> joined = {marker::kPrefix, marker::kSoi};
  if (reader.skipped_bytes())
    joined.insert(joined.end(), {marker::kPrefix, marker::kCom, 0, 2, 0});  // they stay a fault
  for (const auto& [kept, start] : parts) {
    if (start < first_start || (marker::is_metadata(kept.code) && start != last_start[kind_of(kept)]))
      continue;
    joined.insert(joined.end(), kept.bytes.begin(), kept.bytes.end());
    // The orientation may be that of a frame which was cut off, so the header keeps a fault: a spare byte.
    if (kept.code == marker::kApp1 && start < starts) joined.push_back(0);
  }
  joined.insert(joined.end(), segment->bytes.data(), file.data() + file.size());
  return joined;
}

}  // namespace

struct Mender::Outline {
  Tables<ByteSpan> tables{};
  std::optional<Segment> frame_header{};
  size_t scan_offset = 0;          // 0 without a scan
  size_t end_of_tables = 0;        // if they are all that it holds
  bool may_be_abbreviated = true;  // it is no photo, and shows no damage

  bool has_quantisation() const {
    return !std::ranges::all_of(std::span(tables).first(kSlots), &ByteSpan::empty);
  }
};

Mender::Outline Mender::read_outline(ByteSpan file) {
  Outline outline;
  SegmentReader reader(file, marker::kBytes);
  while (const std::optional<Segment> segment = reader.next()) {
    if (segment->code == marker::kSos) {
      outline.scan_offset = reader.offset();
      outline.may_be_abbreviated &= !reader.skipped_bytes();
      return outline;
    }
    if (marker::is_start_of_frame(segment->code) && segment->payload.size() >= kComponentsAt)
      outline.frame_header = segment;
    if (segment->code == marker::kApp1) outline.may_be_abbreviated = false;
    if (segment->code != marker::kDqt && segment->code != marker::kDht) continue;
    for (ByteSpan rest = segment->payload; !rest.empty();) {
      const size_t size = table_bytes(segment->code, rest), slot = rest[0] & 15;
      const size_t kind = segment->code == marker::kDqt ? 0 : 1 + (rest[0] >> 4);
      if (size > rest.size() || slot >= kSlots || kind > 2) break;
      outline.tables[kind * kSlots + slot] = rest.first(size);
      rest = rest.subspan(size);
    }
  }
  const ByteSpan end = file.subspan(reader.offset());
  if (!outline.frame_header && !reader.skipped_bytes() && starts_with_marker(end) && end[1] == marker::kEoi &&
      !std::ranges::all_of(outline.tables, &ByteSpan::empty))
    outline.end_of_tables = reader.offset();
  return outline;
}

// A frame with its own quantisation tables and no Huffman tables means the standard ones, as MJPEG does. And
// another photo's tables would give a broken file a wrong picture, so they pass only between like frames.
std::vector<uint8_t> Mender::inherited_tables(const Outline& outline) const {
  const ByteSpan fields = outline.frame_header.value().payload;
  const bool came_alone = frame_header_.empty();
  const bool only_huffman =
      std::ranges::all_of(std::span(tables_).first(kSlots), &std::vector<uint8_t>::empty);
  const bool inherits =
      outline.has_quantisation()
          ? came_alone && only_huffman
          : came_alone || (outline.may_be_abbreviated && std::ranges::equal(frame_header_, fields));
  std::vector<uint8_t> segments;
  for (size_t index = 0; inherits && index < tables_.size(); ++index) {
    const std::vector<uint8_t>& table = tables_[index];
    if (table.empty() || !outline.tables[index].empty()) continue;
    const size_t length = table.size() + 2;
    segments.insert(segments.end(), {marker::kPrefix, index < kSlots ? marker::kDqt : marker::kDht,
                                     static_cast<uint8_t>(length >> 8), static_cast<uint8_t>(length)});
    segments.insert(segments.end(), table.begin(), table.end());
  }
  return segments;
}

void Mender::keep_tables(const Outline& outline, bool inherits) {
  for (size_t index = 0; index < tables_.size(); ++index) {
    const ByteSpan table = outline.tables[index];
    if (!table.empty() || !inherits) tables_[index].assign(table.begin(), table.end());
  }
}

Mender::Result Mender::mend_joined(std::vector<uint8_t> file) {
  Result result = mend(file);
  if (result.file.empty()) result.file = std::move(file);
  return result;
}

Mender::Result Mender::mend(ByteSpan file) {
  if (!starts_with_soi(file)) return {};
  const Outline outline = read_outline(file);
  if (outline.end_of_tables > 0) {
    keep_tables(outline, frame_header_.empty());
    frame_header_.clear();
    std::vector<uint8_t> rest = with_one_header(file, outline.end_of_tables);
    return rest.empty() ? Result{.only_tables = true} : mend_joined(std::move(rest));
  }
  if (outline.scan_offset == 0) return mend_joined(with_one_header(file, marker::kBytes));
  if (!outline.frame_header) return {};
  const ByteSpan fields = outline.frame_header->payload;
  const bool lossless = outline.frame_header->code == marker::kSof3;  // which needs no quantisation
  const std::vector<uint8_t> tables =
      lossless && !frame_header_.empty() ? std::vector<uint8_t>() : inherited_tables(outline);
  if (outline.has_quantisation() && tables.empty()) {
    keep_tables(outline, false);
    frame_header_.assign(fields.begin(), fields.end());
  }

  const int stated = big_endian16(fields, kHeightAt);
  const bool search = stated == 0 || stated > kMaxSide || marker::is_progressive(outline.frame_header->code);
  const int height = height_in_dnl(file, outline.scan_offset, search).value_or(0);
  const bool corrects_height = height > 0 && (stated == 0 || height < stated);
  if (tables.empty() && !corrects_height) return {};

  Result result{.file = {file.begin(), file.end()}};
  if (corrects_height) {
    uint8_t* field = result.file.data() + (fields.data() - file.data()) + kHeightAt;
    field[0] = height >> 8;
    field[1] = height;
  }
  result.file.insert(result.file.begin() + marker::kBytes, tables.begin(), tables.end());
  return result;
}

}  // namespace cudaimage::jpeg
