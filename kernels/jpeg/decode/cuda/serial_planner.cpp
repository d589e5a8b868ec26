#include "kernels/jpeg/decode/cuda/serial_planner.hpp"

#include <algorithm>

namespace cudaimage::jpeg {
namespace {

// A rough count of the clock cycles that a warp spends.
size_t cycles_for(const FileLayout& layout, const ScanLayout& scan) {
  constexpr size_t kForAByte = 150, kForABlock = 180, kForAnInterval = 4000;
  size_t cycles =
      kForABlock * scan.scan.mcu_count * (scan.scan.coding == Coding::Nothing ? 0 : scan.scan.blocks_in_mcu);
  for (const IntervalLayout& interval : layout.intervals_of(scan))
    cycles += kForAnInterval + (is_ac(scan) ? kForAByte * interval.data_bytes : 0);
  return cycles;
}

}  // namespace

bool suits_serial_walk(const FileLayout& layout, Aim aim) {
  constexpr size_t kQuickerThanGuesses = 5'000'000, kMostCycles = 60'000'000;
  for (const Finding damage : {Finding::RestartMarkerLost, Finding::CutShort, Finding::ScanMissing}) {
    if (layout.findings.has(damage)) return false;
  }
  size_t dc = 0, longest_ac = 0, ac_count = 0;
  for (const ScanLayout& scan : layout.scans) {
    const size_t cycles = cycles_for(layout, scan);
    ac_count += is_ac(scan);
    (is_ac(scan) ? longest_ac : dc) = is_ac(scan) ? std::max(longest_ac, cycles) : dc + cycles;
  }
  // A further round of scans has those of chroma, which are short in an ordinary file.
  const size_t cycles = std::max(dc, longest_ac * std::max<size_t>(ac_count / kSerialAcWarps, 1));
  return ac_count <= kMostSerialAcScans && !needs_smoothing(layout) &&
         cycles <= (aim == Aim::Latency ? kQuickerThanGuesses : kMostCycles);
}

void SerialPlanner::reserve(const FileLayout& layout) {
  size_t ac_count = 0, tables = 0, starts = 0, words = BlockReader::kMostWordsInBlock;
  for (const ScanLayout& scan : layout.scans) {
    ac_count += is_ac(scan);
    starts += is_ac(scan) ? scan.scan.mcu_count : 0;
    tables += scan.scan.coding == Coding::Nothing ? 0 : scan.scan.component_count;
  }
  for (const IntervalLayout& interval : layout.intervals)
    words += divide_up<size_t>(interval.data_bytes, sizeof(uint32_t));
  staging_.reserve_arrays([&](auto visit) {
    visit(next_.ac_scans, ac_count);
    visit(next_.dc_scans, layout.scans.size() - ac_count);
    visit(next_.tables, tables);
    visit(next_.intervals, layout.intervals.size());
    visit(next_.words, words);
  });
  uploaded_.reserve(staging_.capacity());
  memory_.reserve_arrays([&](auto visit) {
    for (int index = 0; index < layout.frame.component_count; ++index)
      visit_component(layout.frame, index, dc_[index], masks_[index], visit);
    visit(next_starts_, starts);
  });
}

CodeTables SerialPlanner::stage_table(const HuffmanSpec& spec, Coding coding) {
  Table& table = *next_.tables++;
  build_code_table(spec, coding, table.lookup, table.search);
  return {on_device(&table.lookup[0]), on_device(&table.search)};
}

SerialPlanner::Data SerialPlanner::stage_data(const FileLayout& layout, const ScanLayout& scan,
                                              ByteSpan file) {
  const Data data{on_device(next_.words), on_device(next_.intervals)};
  const uint32_t* first = next_.words;
  for (const IntervalLayout& interval : layout.intervals_of(scan)) {
    const IntervalData own = unstuff(layout, interval, file, next_.words).into_words();
    *next_.intervals++ = {static_cast<uint32_t>(next_.words - first), own.bits, false, 0};
    next_.words += own.word_count();
  }
  return data;
}

void SerialPlanner::stage_dc_scan(const Scan& scan, const Data& data) {
  SerialDcScan& dc = *next_.dc_scans++;
  dc = {data.words,
        data.intervals,
        {},
        {},
        scan.band.low_bit,
        scan.band.refines,
        uint32_t(scan.mcus_across),
        uint32_t(scan.mcu_count),
        uint32_t(scan.mcus_in_interval),
        uint32_t(scan.blocks_in_mcu),
        {}};
  SerialDcScan::Unit* unit = dc.units;
  for (int index = 0; index < scan.component_count; ++index) {
    const ScanComponent& component = scan.components[index];
    if (scan.coding != Coding::Nothing) dc.tables[index] = stage_table(component.dc_table, scan.coding);
    dc.planes[index] = dc_[component.index];
    for (int block = 0; block < component.blocks(); ++block) {
      *unit++ = {uint8_t(index), uint8_t(block % component.blocks_across),
                 uint8_t(block / component.blocks_across), uint8_t(component.blocks_across),
                 uint8_t(component.blocks_down)};
    }
  }
}

void SerialPlanner::walk(const FileLayout& layout, ByteSpan file, Findings* findings) {
  reserve(layout);
  SerialJob job{on_device(next_.ac_scans), on_device(next_.dc_scans), 0, 0, findings};
  for (int component = 0; component < layout.frame.component_count; ++component) {
    int follows = -1;
    for (const ScanLayout& own : layout.scans) {
      const Scan& scan = own.scan;
      if (!is_ac(own) || scan.components[0].index != component) continue;
      const Data data = stage_data(layout, own, file);
      *next_.ac_scans++ = {data.words,
                           data.intervals,
                           stage_table(scan.components[0].ac_table, scan.coding),
                           next_starts_,
                           masks_[component],
                           scan.band,
                           1,
                           uint32_t(scan.mcu_count),
                           uint32_t(scan.mcus_in_interval),
                           follows};
      next_starts_ += scan.mcu_count;
      follows = static_cast<int>(job.ac_count++);
    }
    first_scans_[component + 1] = job.ac_count;
  }
  for (const ScanLayout& own : layout.scans) {
    if (is_ac(own)) continue;
    stage_dc_scan(own.scan, stage_data(layout, own, file));
    ++job.dc_count;
  }
  ac_scans_ = job.ac_scans;
  const size_t size = reinterpret_cast<uint8_t*>(next_.words) - staging_.data();
  stream_.upload(uploaded_.slice(0, size), staging_.slice(0, size));
  launch_serial_scans(stream_, job);
}

void SerialPlanner::write_planes(const FileLayout& layout, const Planes& planes) {
  ProgressiveOutput output{ac_scans_, {}};
  for (int index = 0; index < layout.frame.component_count; ++index) {
    output.components[index] = describe_component(layout, index, planes[index], dc_[index],
                                                  first_scans_[index], first_scans_[index + 1]);
  }
  launch_progressive_output(stream_, output, layout.frame);
}

}  // namespace cudaimage::jpeg
