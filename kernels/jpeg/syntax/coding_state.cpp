#include "kernels/jpeg/syntax/coding_state.hpp"

#include <algorithm>
#include <string>

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr int kMaxSampling = 4;

void require(bool condition, const char* cause) {
  if (!condition) throw UnusableFile(cause);
}

int high_nibble(uint8_t byte) { return byte >> 4; }
int low_nibble(uint8_t byte) { return byte & 15; }

void refuse_other_processes(uint8_t code) {
  constexpr int kDifferentialBit = 4;
  require(code != marker::kSof55 && code != marker::kLse, "JPEG-LS is not supported");
  require(code != marker::kDhp && !(code & kDifferentialBit), "hierarchical JPEG is not supported");
  require(code != marker::kSof11, "lossless JPEG with arithmetic coding is not supported");
}

void check_precision(const Frame& frame) {
  const int bits = frame.precision;
  if (frame.lossless ? bits >= 2 && bits <= 16 : bits == 8 || (bits == 12 && !frame.arithmetic)) return;
  const char* kind = frame.lossless ? "lossless JPEG" : (bits == 12 ? "JPEG with arithmetic coding" : "JPEG");
  throw UnusableFile(std::to_string(bits) + "-bit " + kind + " is not supported");
}

// The codes must fit their lengths, and none may be all ones.
bool is_prefix_code(const HuffmanSpec& table) {
  int next_code = 0;
  for (int length = 1; length <= kMaxCodeLength; ++length) {
    next_code = 2 * next_code + table.counts[length - 1];
    if (next_code >= 1 << length) return false;
  }
  return true;
}

void check_conditioning(ByteSpan payload) {
  require(payload.size() % 2 == 0, "an arithmetic coding table is broken");
  for (size_t offset = 0; offset < payload.size(); offset += 2) {
    const int table_class = high_nibble(payload[offset]);
    const uint8_t bounds = payload[offset + 1];
    require(table_class == 1 || (table_class == 0 && low_nibble(bounds) <= high_nibble(bounds)),
            "an arithmetic coding table is broken");
  }
}

}  // namespace

bool CodingState::apply(const Segment& segment) {
  switch (segment.code) {
    case marker::kDqt:
      read_quant_tables(segment.payload);
      return true;
    case marker::kDht:
      read_huffman_tables(segment.payload);
      return true;
    case marker::kDri:
      read_restart_interval(segment.payload);
      return true;
    case marker::kDac:
      check_conditioning(segment.payload);
      return true;
    case marker::kSof55:
    case marker::kLse:
    case marker::kDhp:
      break;
    default:
      if (!marker::is_start_of_frame(segment.code)) return false;
  }
  if (std::ranges::equal(segment.bytes, frame_header_)) return false;  // some cameras say it twice
  read_frame(segment.code, segment.payload);
  frame_header_ = segment.bytes;
  return true;
}

void CodingState::read_frame(uint8_t code, ByteSpan payload) {
  constexpr size_t kFixedBytes = 6, kComponentBytes = 3;
  require(frame_.component_count == 0, "the file has two frame headers");
  refuse_other_processes(code);
  require(payload.size() >= kFixedBytes && payload.size() == kFixedBytes + kComponentBytes * payload[5],
          "the frame header has the wrong length");
  frame_.precision = payload[0];
  frame_.lossless = code == marker::kSof3;
  frame_.progressive = marker::is_progressive(code);
  frame_.arithmetic = code >= marker::kSof9;
  check_precision(frame_);
  frame_.height = big_endian16(payload, 1);
  frame_.width = big_endian16(payload, 3);
  require(frame_.height > 0, "the height is 0, and no DNL marker gives it");
  require(frame_.width > 0, "the picture has a width of 0");
  const int count = payload[5];
  if (count < 1 || count > kMaxComponents || (count == 2 && !frame_.lossless)) {
    throw UnusableFile("JPEG with " + std::to_string(count) + " components is not supported");
  }
  frame_.component_count = count;
  require(!frame_.lossless || int64_t{frame_.width} * frame_.height * count <= kMaxLosslessSamples,
          "the lossless picture is past the limit of 2^30 samples");
  for (int index = 0; index < count; ++index) {
    const ByteSpan fields = payload.subspan(kFixedBytes + kComponentBytes * index);
    const Component component{fields[0], high_nibble(fields[1]), low_nibble(fields[1]), fields[2]};
    require(std::min(component.sampling_x, component.sampling_y) >= 1 &&
                std::max(component.sampling_x, component.sampling_y) <= kMaxSampling,
            "a sampling factor is not between 1 and 4");
    frame_.max_sampling_x = std::max(frame_.max_sampling_x, component.sampling_x);
    frame_.max_sampling_y = std::max(frame_.max_sampling_y, component.sampling_y);
    frame_.components[index] = component;
  }
  frame_.size_components();
}

void CodingState::read_quant_tables(ByteSpan payload) {
  while (!payload.empty()) {
    const bool wide = high_nibble(payload[0]) != 0;
    const int slot = low_nibble(payload[0]);
    const size_t size = 1 + (wide ? 2 : 1) * kBlockSize;
    require(slot < kTableSlots && size <= payload.size(), "a quantisation table is broken");
    QuantTable& table = quant_tables_[slot].emplace();
    for (int index = 0; index < kBlockSize; ++index) {
      table[kZigzag[index]] = wide ? big_endian16(payload, 1 + 2 * index) : payload[1 + index];
    }
    payload = payload.subspan(size);
  }
}

void CodingState::read_huffman_tables(ByteSpan payload) {
  constexpr size_t kFixedBytes = 1 + kMaxCodeLength;
  while (!payload.empty()) {
    const int table_class = high_nibble(payload[0]);
    const int slot = low_nibble(payload[0]);
    require(table_class < kTableClasses && slot < kTableSlots && payload.size() >= kFixedBytes,
            "a Huffman table is broken");
    HuffmanSpec& table = huffman_tables_[table_class][slot].emplace();
    std::copy_n(&payload[1], kMaxCodeLength, table.counts.begin());
    payload = payload.subspan(kFixedBytes);
    const size_t count = table.symbol_count();
    require(count <= std::min(table.symbols.size(), payload.size()), "a Huffman table is broken");
    std::copy_n(payload.begin(), count, table.symbols.begin());
    payload = payload.subspan(count);
  }
}

void CodingState::read_restart_interval(ByteSpan payload) {
  require(payload.size() == 2, "the restart interval has the wrong length");
  restart_interval_ = big_endian16(payload, 0);
}

// Some files give all their components one id, so those already in the scan are passed over.
int CodingState::find_component(int id, const Scan& scan) const {
  for (int index = scan.component_count; index < frame_.component_count; ++index) {
    if (frame_.components[index].id != id) continue;
    const auto earlier = std::span(scan.components).first(scan.component_count);
    require(std::ranges::count(earlier, index, &ScanComponent::index) == 0, "a scan names a component twice");
    return index;
  }
  throw UnusableFile("a scan names a component that the frame lacks");
}

const QuantTable& CodingState::quant_table(int slot) const {
  require(slot < kTableSlots, "a quantisation table is missing");
  const std::optional<QuantTable>& table = quant_tables_[slot];
  if (!table) throw UnusableFile("a quantisation table is missing");
  return *table;
}

const HuffmanSpec& CodingState::huffman_table(TableClass table_class, int slot) {
  constexpr int kStandardSlots = 2;
  const int largest_category = frame_.lossless ? 16 : 15;
  require(slot < kTableSlots, "a Huffman table is missing");
  const std::optional<HuffmanSpec>& table = huffman_tables_[table_class][slot];
  if (!table) {
    require(slot < kStandardSlots, "a Huffman table is missing");
    note(quirks_, Quirk::MissingHuffmanTables);
    return table_class == kDc ? standard_dc_table(slot) : standard_ac_table(slot);
  }
  require(
      is_prefix_code(*table) && (table_class == kAc || std::ranges::max(table->symbols) <= largest_category),
      "a Huffman table is broken");
  return *table;
}

Scan CodingState::read_scan(ByteSpan payload) {
  constexpr size_t kFixedBytes = 4, kComponentBytes = 2;
  require(frame_.component_count > 0, "a scan comes before the frame header");
  const int count = payload.empty() ? 0 : payload[0];
  require(count >= 1 && count <= kMaxComponents && payload.size() == kFixedBytes + kComponentBytes * count,
          "a scan header has the wrong length");
  Scan scan;
  for (; scan.component_count < count; ++scan.component_count) {
    const ByteSpan fields = payload.subspan(1 + kComponentBytes * scan.component_count);
    ScanComponent& component = scan.components[scan.component_count];
    component.index = find_component(fields[0], scan);
    if (!frame_.lossless) component.quant = quant_table(frame_.components[component.index].quant_slot);
  }
  lay_out_mcus(scan);
  require(scan.blocks_in_mcu <= kMaxBlocksInMcu, "the sampling factors put more than 10 blocks in an MCU");
  try {
    read_coding(payload, scan);
  } catch (const UnusableFile&) {
    if (!frame_.progressive) throw;
    scan.is_broken = true;
  }
  return scan;
}

void CodingState::read_coding(ByteSpan payload, Scan& scan) {
  constexpr std::array<uint8_t, 3> kWholeSpectrum = {0, kBlockSize - 1, 0};
  const ByteSpan fields = payload.last(kWholeSpectrum.size());
  if (frame_.progressive) {
    read_band(fields, scan);
  } else if (frame_.lossless) {
    read_prediction(fields, scan);
  } else if (!std::ranges::equal(fields, kWholeSpectrum)) {
    note(quirks_, Quirk::WrongSpectralFields);
  }
  for (int index = 0; index < scan.component_count && !frame_.arithmetic && scan.coding != Coding::Nothing;
       ++index) {
    const uint8_t slots = payload[2 + 2 * index];
    ScanComponent& component = scan.components[index];
    const bool has_dc = scan.band.first == 0, has_ac = !has_dc || scan.coding == Coding::Blocks;
    if (has_dc) component.dc_table = huffman_table(kDc, high_nibble(slots));
    component.ac_table = has_ac ? huffman_table(kAc, low_nibble(slots)) : component.dc_table;
    if (!has_dc) component.dc_table = component.ac_table;
  }
}

void CodingState::read_band(ByteSpan fields, Scan& scan) const {
  constexpr int kHighestBit = 13;
  const int high_bit = high_nibble(fields[2]);
  const Band band{fields[0], fields[1], low_nibble(fields[2]), high_bit != 0};
  const bool is_dc = band.first == 0;
  require((is_dc ? band.last == 0
                 : band.first <= band.last && band.last < kBlockSize && scan.component_count == 1) &&
              (!band.refines || band.low_bit == high_bit - 1) && band.low_bit <= kHighestBit,
          "a scan's band is broken");
  scan.band = band;
  scan.coding = is_dc ? (band.refines ? Coding::Nothing : Coding::Differences)
                      : (band.refines ? Coding::BandRefinements : Coding::FirstBands);
}

void CodingState::read_prediction(ByteSpan fields, Scan& scan) const {
  constexpr int kPredictors = 7;
  scan.coding = Coding::LosslessDifferences;
  scan.predictor = fields[0];
  scan.band = {0, 0, low_nibble(fields[2])};
  require(scan.predictor >= 1 && scan.predictor <= kPredictors,
          "a lossless scan names no predictor from 1 to 7");
  require(scan.band.low_bit < frame_.precision, "a lossless scan's point transform leaves no bits");
  require(scan.mcus_in_interval % scan.mcus_across == 0,
          "a lossless scan's restart interval ends within a row");
}

Scan CodingState::missing_scan(int component) const {
  Scan scan;
  scan.component_count = 1;
  scan.components[0].index = component;
  if (frame_.lossless) scan.coding = Coding::LosslessDifferences;
  lay_out_mcus(scan);
  scan.mcus_in_interval = scan.mcu_count;
  return scan;
}

void CodingState::lay_out_mcus(Scan& scan) const {
  if (scan.component_count == 1) {
    // A scan of one component has single blocks, whatever the sampling factors say.
    const Component& only = frame_.components[scan.components[0].index];
    scan.blocks_in_mcu = 1;
    scan.mcus_across = divide_up(only.width, frame_.block_side());
    scan.mcu_count = scan.mcus_across * divide_up(only.height, frame_.block_side());
  } else {
    for (ScanComponent& component : std::span(scan.components).first(scan.component_count)) {
      component.blocks_across = frame_.components[component.index].sampling_x;
      component.blocks_down = frame_.components[component.index].sampling_y;
      scan.blocks_in_mcu += component.blocks();
    }
    scan.mcus_across = frame_.mcus_across();
    scan.mcu_count = scan.mcus_across * frame_.mcus_down();
  }
  scan.mcus_in_interval =
      restart_interval_ > 0 ? std::min(restart_interval_, scan.mcu_count) : scan.mcu_count;
}

}  // namespace cudaimage::jpeg
