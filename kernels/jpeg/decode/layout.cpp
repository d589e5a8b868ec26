#include "kernels/jpeg/decode/layout.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/parallel.hpp"
#include "kernels/jpeg/decode/coding_state.hpp"
#include "kernels/jpeg/markers.hpp"

namespace cudaimage::jpeg {
namespace {

// Adds whole stretches for as long as every 0xFF in them is followed by a zero, and returns where the next
// one starts. Nearly all of a scan passes through here, so the inner loop is one that vectorises.
CUDAIMAGE_VECTORIZED size_t add_plain_stretches(ByteSpan file, size_t offset,
                                                std::vector<Stretch>& stretches) {
  while (offset + kMaxStretchBytes < file.size()) {
    const uint8_t* bytes = &file[offset];
    uint8_t prefixes = 0, followers = 0;
    for (size_t index = 0; index < kMaxStretchBytes; ++index) {
      const uint8_t mask = bytes[index] == marker::kPrefix ? 0xFF : 0;
      prefixes -= mask;
      followers |= mask & bytes[index + 1];
    }
    if (followers != marker::kStuffing) break;
    const int zeros_outside = bytes[kMaxStretchBytes - 1] == marker::kPrefix;
    Stretch& stretch = stretches.emplace_back();
    stretch.offset = offset;
    stretch.size = kMaxStretchBytes;
    stretch.data_bytes = kMaxStretchBytes - prefixes + zeros_outside;
    offset += kMaxStretchBytes + zeros_outside;
  }
  return offset;
}

// Adds one stretch, whatever it holds, and moves `offset` past it. Returns false if a marker or the end of
// the file follows. As in libjpeg, a run of 0xFF before a zero is one data byte.
bool add_any_stretch(ByteSpan file, size_t& offset, FileLayout& layout) {
  const size_t begin = offset;
  size_t end = std::min(begin + kMaxStretchBytes, file.size());
  size_t dropped = 0;
  bool at_marker = false;
  while (offset < end) {
    const void* found = std::memchr(&file[offset], marker::kPrefix, end - offset);
    if (!found) break;
    const size_t prefix = static_cast<const uint8_t*>(found) - file.data();
    size_t code = prefix + 1;
    while (code < file.size() && file[code] == marker::kPrefix) ++code;
    at_marker = code == file.size() || file[code] != marker::kStuffing;
    if (at_marker) {
      end = prefix;
      break;
    }
    layout.has_fill_in_data |= code > prefix + 1;
    offset = code + 1;
    dropped += std::min(offset, end) - (prefix + 1);
  }
  offset = std::max(offset, end);
  const auto size = static_cast<uint16_t>(end - begin);
  if (size > 0) layout.stretches.push_back({uint32_t(begin), size, uint16_t(size - dropped)});
  return !at_marker && offset < file.size();
}

// Returns the marker that ends the interval.
MarkerPosition read_interval(ByteSpan file, size_t offset, IntervalLayout& interval, FileLayout& layout) {
  interval.lost = false;
  interval.first_stretch = layout.stretches.size();
  do {
    offset = add_plain_stretches(file, offset, layout.stretches);
  } while (add_any_stretch(file, offset, layout));
  interval.stretch_count = layout.stretches.size() - interval.first_stretch;
  for (const Stretch& stretch : layout.stretches_of(interval)) interval.data_bytes += stretch.data_bytes;
  return find_marker(file, offset);
}

enum class RestartAction { Accept, SkipMarker, LoseInterval, EndScan };

// libjpeg's recovery: a marker one or two ahead is believed, one or two behind is skipped, and any other
// number is taken for a damaged one.
RestartAction restart_action(uint8_t code, int expected_number) {
  if (code < marker::kSof0) return RestartAction::SkipMarker;
  if (!marker::is_restart(code)) return RestartAction::EndScan;
  const int ahead = (code - marker::kRst0 + marker::kRestartCycle - expected_number) % marker::kRestartCycle;
  if (ahead == 1 || ahead == 2) return RestartAction::LoseInterval;
  return ahead >= marker::kRestartCycle - 2 ? RestartAction::SkipMarker : RestartAction::Accept;
}

std::span<IntervalLayout> add_scan(const Scan& scan, FileLayout& layout) {
  const size_t first = layout.intervals.size();
  layout.scans.push_back({scan, first});
  layout.intervals.resize(first + scan.interval_count());
  return std::span(layout.intervals).subspan(first);
}

// Returns where the scan ends.
size_t read_intervals(ByteSpan file, size_t offset, const Scan& scan, FileLayout& layout) {
  const std::span<IntervalLayout> intervals = add_scan(scan, layout);
  MarkerPosition next = read_interval(file, offset, intervals[0], layout);
  for (size_t index = 1; index < intervals.size();) {
    const int expected_number = static_cast<int>((index - 1) % marker::kRestartCycle);
    const RestartAction action = restart_action(next.code, expected_number);
    if (action == RestartAction::EndScan) {
      layout.findings.add(Finding::CutShort);
      break;
    }
    if (next.code != marker::kRst0 + expected_number) layout.findings.add(Finding::RestartMarkerLost);
    if (action == RestartAction::Accept) next = read_interval(file, next.end, intervals[index], layout);
    if (action == RestartAction::SkipMarker) {
      next = find_marker(file, next.end);
    } else {
      ++index;
    }
  }
  return next.begin;
}

using ComponentSet = std::bitset<kMaxComponents>;

// Reads scans until every component has had its own. A progressive file is read to its end.
void read_scans(ByteSpan file, CodingState& coding, ComponentSet& scanned, FileLayout& layout) {
  const Frame& frame = coding.frame();
  SegmentReader reader(file, 2);
  while (const std::optional<Segment> segment = reader.next()) {
    if (segment->code != marker::kSos) {
      if (coding.apply(*segment)) layout.parts.push_back(segment->bytes);
      continue;
    }
    const Scan scan = coding.read_scan(segment->payload);
    ComponentSet components;
    for (int index = 0; index < scan.component_count; ++index) components.set(scan.components[index].index);
    if (!frame.progressive && (scanned & components).any()) return;
    scanned |= components;

    const size_t begin = reader.offset();
    if (frame.sequential_huffman()) {
      reader.seek(read_intervals(file, begin, scan, layout));
    } else {
      reader.skip_scan();
    }
    layout.parts.emplace_back(segment->bytes.data(), segment->bytes.size() + reader.offset() - begin);
    layout.parts_through_scan.push_back(layout.parts.size());
    if (!frame.progressive && static_cast<int>(scanned.count()) == frame.component_count) return;
  }
  // Any scan of a progressive file may be its last, but a segment that is cut off shows that it was not.
  const MarkerPosition last = find_marker(file, reader.offset());
  if (last.code != marker::kEoi) layout.findings.add(Finding::ScanMissing);
}

}  // namespace

void FileLayout::read(ByteSpan file) {
  findings = {};
  parts.clear();
  parts_through_scan.clear();
  scans.clear();
  intervals.clear();
  stretches.clear();
  has_fill_in_data = false;

  CodingState coding;
  ComponentSet scanned;
  try {
    read_scans(file, coding, scanned, *this);
  } catch (const UnusableFile&) {
    if (scanned.none()) throw;
    findings.add(Finding::ScanMissing);
  }
  frame = coding.frame();
  quirks = coding.quirks();
  for (int index = 0; index < frame.component_count; ++index) {
    if (scanned[index]) continue;
    findings.add(Finding::ScanMissing);
    if (frame.sequential_huffman()) add_scan(coding.missing_scan(index), *this);
  }
}

}  // namespace cudaimage::jpeg
