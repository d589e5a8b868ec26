#include "kernels/jpeg/decode/layout.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/jpeg/syntax/coding_state.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

#define HWY_TARGET_INCLUDE "kernels/jpeg/decode/layout.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::HWY_NAMESPACE {
namespace {

void add_stretch(size_t offset, size_t size, size_t prefixes, std::vector<Stretch>& stretches) {
  Stretch& stretch = stretches.emplace_back();
  stretch.offset = offset;
  stretch.size = size;
  stretch.data_bytes = size - prefixes;
}

// Adds whole stretches for as long as every 0xFF in them is followed by a zero, and returns where the next
// one starts. Nearly all of a long interval passes through here, so the inner loop is one that vectorises.
size_t add_plain_stretches(ByteSpan file, size_t offset, std::vector<Stretch>& stretches) {
  for (; offset + kMaxStretchBytes < file.size(); offset += kMaxStretchBytes) {
    const uint8_t* bytes = &file[offset];
    uint8_t prefixes = 0, followers = 0;
    for (size_t index = 0; index < kMaxStretchBytes; ++index) {
      const uint8_t mask = bytes[index] == marker::kPrefix ? 0xFF : 0;
      prefixes -= mask;
      followers |= mask & bytes[index + 1];
    }
    if (followers != marker::kStuffing) break;
    add_stretch(offset, kMaxStretchBytes, prefixes, stretches);
  }
  return offset;
}

// Returns the marker that ends the interval. One that is likely to be short is not tried for whole stretches.
MarkerPosition read_interval(ByteSpan file, size_t offset, bool likely_long, const Scan& scan,
                             IntervalLayout& interval, FileLayout& layout) {
  interval.lost = false;
  interval.first_stretch = layout.stretches.size();
  if (likely_long) offset = add_plain_stretches(file, offset, layout.stretches);
  const MarkerPosition end = find_marker(file, offset);
  const bool one_stretch = end.begin - offset <= kMaxStretchBytes;
  for (; offset < end.begin; offset += kMaxStretchBytes) {
    const ByteSpan bytes = file.subspan(offset, std::min<size_t>(kMaxStretchBytes, end.begin - offset));
    const size_t prefixes = one_stretch ? end.prefixes_passed : std::ranges::count(bytes, marker::kPrefix);
    add_stretch(offset, bytes.size(), prefixes, layout.stretches);
  }
  // What lies past the longest blocks that there can be is spare, and would only cost memory.
  const size_t most_bytes = size_t(scan.mcus_in_interval) * scan.blocks_in_mcu *
                            (layout.frame.lossless ? sizeof(uint32_t) + 1 : kMostBlockBytes);
  size_t kept = interval.first_stretch;
  while (kept < layout.stretches.size() && interval.data_bytes < most_bytes)
    interval.data_bytes += layout.stretches[kept++].data_bytes;
  layout.stretches.resize(kept);
  interval.stretch_count = kept - interval.first_stretch;
  return end;
}

void put_first_bytes_on_top(std::span<uint32_t> words) {
  for (uint32_t& word : words) word = __builtin_bswap32(word);
}

}  // namespace
}  // namespace cudaimage::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg {
namespace {

HWY_EXPORT(read_interval);
HWY_EXPORT(put_first_bytes_on_top);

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
  const bool likely_long = file.size() - offset > intervals.size() * kMaxStretchBytes / 4;
  MarkerPosition next =
      HWY_DYNAMIC_DISPATCH(read_interval)(file, offset, likely_long, scan, intervals[0], layout);
  for (size_t index = 1; index < intervals.size();) {
    const int expected_number = static_cast<int>((index - 1) % marker::kRestartCycle);
    const RestartAction action = restart_action(next.code, expected_number);
    if (action == RestartAction::EndScan) {
      layout.findings.add(Finding::CutShort);
      break;
    }
    if (next.code != marker::kRst0 + expected_number) layout.findings.add(Finding::RestartMarkerLost);
    if (action == RestartAction::Accept)
      next = HWY_DYNAMIC_DISPATCH(read_interval)(file, next.end, likely_long, scan, intervals[index], layout);
    if (action == RestartAction::SkipMarker) {
      next = find_marker(file, next.end);
    } else {
      ++index;
    }
  }
  // Some cameras end the last interval with a marker too, but only a scan with repeated bytes has more.
  if (marker::is_restart(next.code) && intervals.size() > 1) {
    const ByteSpan rest = file.subspan(next.end, find_marker(file, next.end).begin - next.end);
    if (std::ranges::any_of(rest, std::identity())) layout.findings.add(Finding::BlocksLeftOver);
  }
  return next.begin;
}

using ComponentSet = std::bitset<kMaxComponents>;

// Each scan must add the next bit to coefficients whose DC coefficient has begun.
void note_progress(const Scan& scan, const ComponentSet& scanned, FileLayout& layout) {
  const Band& band = scan.band;
  for (const ScanComponent& component : std::span(scan.components).first(scan.component_count)) {
    ComponentProgress& progress = layout.progress[component.index];
    if (!scanned[component.index]) progress.quant = component.quant;
    progress.earlier_low_bits = layout.scans.empty() ? decltype(progress.low_bits){} : progress.low_bits;
    bool follows = band.first == 0 || progress.low_bits[0] >= 0;
    for (int index = band.first; index <= band.last; ++index) {
      follows &= std::max<int>(progress.low_bits[index], 0) == (band.refines ? band.low_bit + 1 : 0);
      progress.low_bits[index] = static_cast<int8_t>(band.low_bit);
    }
    if (!follows) layout.findings.add(Finding::ScanMissing);
  }
}

bool lacks_bits(const FileLayout& layout) {
  return !layout.frame.arithmetic &&
         std::ranges::any_of(std::span(layout.progress).first(layout.frame.component_count),
                             [](const ComponentProgress& part) {
                               return std::ranges::any_of(part.low_bits, std::identity());
                             });
}

// Reads scans until every component has had its own. A progressive file is read to its end.
void read_scans(ByteSpan file, FileLayout::Search search, CodingState& coding, ComponentSet& scanned,
                FileLayout& layout) {
  const Frame& frame = coding.frame();
  SegmentReader reader(file, 2);
  while (const std::optional<Segment> segment = reader.next()) {
    if (segment->code != marker::kSos) {
      if (coding.apply(*segment)) layout.parts.push_back(segment->bytes);
      continue;
    }
    const Scan scan = coding.read_scan(segment->payload);
    layout.frame = frame;
    if (scan.is_broken) return layout.findings.add(Finding::ScanMissing);
    // Bytes that were lost or repeated in a table or a scan's header show no other way.
    if (reader.skipped_bytes() || has(coding.quirks(), Quirk::WrongSpectralFields))
      layout.findings.add(Finding::UnevenSpareBytes);
    if (frame.progressive && !frame.arithmetic) note_progress(scan, scanned, layout);
    ComponentSet components;
    for (int index = 0; index < scan.component_count; ++index) components.set(scan.components[index].index);
    if (!frame.progressive && (scanned & components).any()) return;
    scanned |= components;
    if (search == FileLayout::Search::LeftToKernels) {
      layout.scans.push_back({scan});
      layout.unsearched = true;
      return;
    }

    const size_t begin = reader.offset();
    if (!frame.arithmetic) {
      reader.seek(read_intervals(file, begin, scan, layout));
    } else {
      reader.skip_scan();
    }
    layout.parts.emplace_back(segment->bytes.data(), segment->bytes.size() + reader.offset() - begin);
    layout.parts_through_scan.push_back(layout.parts.size());
    if (!frame.progressive && static_cast<int>(scanned.count()) == frame.component_count) return;
  }
  // Any scan of a progressive file may be its last, but a file that is cut off shows that it was not.
  const MarkerPosition last = find_marker(file, reader.offset());
  const bool lacks_eoi = last.end == file.size() && file.back() != last.code;
  if (!marker::stands_alone(last.code) || (lacks_eoi && lacks_bits(layout)))
    layout.findings.add(Finding::ScanMissing);
  if (last.begin != reader.offset()) layout.findings.add(Finding::UnevenSpareBytes);
}

}  // namespace

IntervalData IntervalBytes::into_words() const {
  const IntervalData data{words, bits};
  HWY_DYNAMIC_DISPATCH(put_first_bytes_on_top)({words, data.word_count()});
  return data;
}

IntervalBytes unstuff(const FileLayout& layout, const IntervalLayout& interval, ByteSpan file,
                      uint32_t* words) {
  const IntervalBytes data{words, 8 * interval.data_bytes};
  if (data.bits == 0) return data;
  words[(data.bits - 1) / kWordBits] = 0;
  const uint8_t* from = &file[layout.stretches[interval.first_stretch].offset];
  auto* to = reinterpret_cast<uint8_t*>(words);
  for (const uint8_t* const end = to + interval.data_bytes; to < end;) {
    const auto* prefix = static_cast<const uint8_t*>(std::memchr(from, marker::kPrefix, end - to));
    to = std::copy_n(from, prefix ? prefix - from : end - to, to);
    if (!prefix) break;
    *to++ = marker::kPrefix;
    for (from = prefix; *from++ == marker::kPrefix;) {
    }
  }
  return data;
}

void FileLayout::read(ByteSpan file, Search search) {
  findings = {};
  parts.clear();
  parts_through_scan.clear();
  scans.clear();
  intervals.clear();
  stretches.clear();
  unsearched = false;
  for (ComponentProgress& component : progress) {
    component = {};
    component.low_bits.fill(-1);
  }

  CodingState coding;
  ComponentSet scanned;
  try {
    read_scans(file, search, coding, scanned, *this);
  } catch (const UnusableFile&) {
    if (scanned.none()) throw;
    findings.add(Finding::ScanMissing);
  }
  frame = coding.frame();
  quirks = coding.quirks();
  for (int index = 0; index < frame.component_count; ++index) {
    if (scanned[index]) continue;
    findings.add(Finding::ScanMissing);
    if (!frame.progressive && !frame.arithmetic) add_scan(coding.missing_scan(index), *this);
  }
}

}  // namespace cudaimage::jpeg
#endif
