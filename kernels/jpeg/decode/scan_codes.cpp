#include "kernels/jpeg/decode/scan_codes.hpp"

#include <algorithm>

namespace cudaimage::jpeg {
namespace {

using SymbolPacker = uint16_t (*)(int code_length, uint8_t symbol);

uint16_t pack_dc(int code_length, uint8_t symbol) { return Symbol::pack(code_length + symbol, symbol, 1); }

uint16_t pack_ac(int code_length, uint8_t symbol) {
  constexpr int kLongestRun = 15;
  const int zeros = symbol >> 4, value_bits = symbol & 15;
  const bool ends_block = value_bits == 0 && zeros != kLongestRun;
  return Symbol::pack(code_length + value_bits, value_bits, ends_block ? Symbol::kEndOfBlock : zeros + 1);
}

uint16_t pack_lossless(int code_length, uint8_t symbol) {
  return symbol == 16 ? Symbol::pack(code_length, 0, Symbol::kLargestCategory) : pack_dc(code_length, symbol);
}

// The bits of an end-of-band code's run count as its value.
uint16_t pack_first_band(int code_length, uint8_t symbol) {
  const int run_bits = symbol >> 4;
  if ((symbol & 15) != 0 || run_bits == 15) return pack_ac(code_length, symbol);
  return Symbol::pack(code_length + run_bits, run_bits, Symbol::kEndOfBlock);
}

uint16_t pack_refinement(int code_length, uint8_t symbol) {
  if ((symbol & 15) <= 1) return pack_first_band(code_length, symbol);
  return Symbol::pack(code_length + 1, 1, (symbol >> 4) + 1 + Symbol::kWrongSize);
}

SymbolPacker packer_for(Coding coding, bool is_second_table) {
  if (coding == Coding::LosslessDifferences) return pack_lossless;
  if (coding == Coding::FirstBands) return pack_first_band;
  if (coding == Coding::BandRefinements) return pack_refinement;
  return coding == Coding::Blocks && is_second_table ? pack_ac : pack_dc;
}

// Enters a symbol for the 16-bit windows from `begin` to `end`, where they fill whole entries.
void enter(uint16_t* lookup, int begin, int end, uint16_t packed) {
  constexpr int kWindowsInShortEntry = 1 << (kMaxCodeLength - kShortCodeBits);
  const int first_short = divide_up(begin, kWindowsInShortEntry);
  const int end_short = std::min(end / kWindowsInShortEntry, kShortEntries);
  if (first_short < end_short) std::fill(lookup + first_short, lookup + end_short, packed);
  const auto long_entry = [&](int window) {
    return lookup + kShortEntries + std::max(window - kLongCodesFrom, 0);
  };
  std::fill(long_entry(begin), long_entry(end), packed);
}

void build_table(const HuffmanSpec& spec, SymbolPacker pack, uint16_t* lookup, CodeSearch& search) {
  std::fill_n(lookup, kLookupEntries, 0);
  int window = 0, symbol = 0;
  for (int length = 1; length <= kMaxCodeLength; ++length) {
    const int windows_in_code = 1 << (kMaxCodeLength - length);
    search.first_symbol[length] = symbol - window / windows_in_code;
    for (int count = 0; count < spec.counts[length - 1]; ++count, ++symbol, window += windows_in_code) {
      search.symbols[symbol] = pack(length, spec.symbols[symbol]);
      enter(lookup, window, window + windows_in_code, search.symbols[symbol]);
    }
    search.end[length] = window;
  }
  search.invalid = pack(Symbol::kInvalidLength, 0);
  enter(lookup, window, 1 << kMaxCodeLength, search.invalid);
}

void build_multi_symbol_table(const uint16_t* lookup, uint16_t* multi_symbol) {
  std::copy_n(lookup, kLookupEntries, multi_symbol);
  for (int index = 0; index < kShortEntries; ++index) {
    int length = Symbol{lookup[index]}.length(), advance = Symbol{lookup[index]}.advance();
    while (length > 0 && length < kShortCodeBits && advance <= kBlockSize - kMultiSymbolBelow) {
      const int rest = index << length & ((1 << kShortCodeBits) - 1);
      const Symbol next{rest < kShortEntries ? lookup[rest] : 0U};
      if (next.none() || length + next.length() - next.value_bits() > kShortCodeBits) break;
      length += next.length();
      advance = std::min(advance + next.advance(), Symbol::kEndOfBlock);
      multi_symbol[index] = Symbol::pack(length, 0, advance);
    }
  }
}

void build_pair(const HuffmanSpec& dc, const HuffmanSpec& ac, Coding coding, CodeStorage& storage,
                ptrdiff_t index) {
  uint16_t* lookup = storage.lookups + index * CodeTables::kPairEntries;
  build_table(dc, packer_for(coding, false), lookup, storage.searches[2 * index]);
  build_table(ac, packer_for(coding, true), lookup + kLookupEntries, storage.searches[2 * index + 1]);
  if (coding == Coding::Blocks)
    build_multi_symbol_table(lookup + kLookupEntries, storage.multi_symbol + index * kLookupEntries);
}

// Most files have T.81's example tables, which are built once.
bool copy_standard_pair(const HuffmanSpec& dc, const HuffmanSpec& ac, CodeStorage& storage, ptrdiff_t index) {
  static const CodeStorage standard = [] {
    CodeStorage built{};
    for (const int slot : {0, 1})
      build_pair(standard_dc_table(slot), standard_ac_table(slot), Coding::Blocks, built, slot);
    return built;
  }();
  const ptrdiff_t slot = dc == standard_dc_table(0) ? 0 : 1;
  if (dc != standard_dc_table(static_cast<int>(slot)) || ac != standard_ac_table(static_cast<int>(slot)))
    return false;
  std::copy_n(standard.lookups + slot * CodeTables::kPairEntries, CodeTables::kPairEntries,
              storage.lookups + index * CodeTables::kPairEntries);
  std::copy_n(standard.multi_symbol + slot * kLookupEntries, kLookupEntries,
              storage.multi_symbol + index * kLookupEntries);
  std::copy_n(standard.searches + 2 * slot, 2, storage.searches + 2 * index);
  return true;
}

// Blocks that share their tables cannot be told apart, and need not be: only the period counts.
PairCycle cycle_of(const Scan& scan, const ScanCodes& codes) {
  uint32_t sequence = 0, blocks = 0;
  for (int index = 0; index < scan.component_count; ++index) {
    for (int block = 0; block < scan.components[index].blocks(); ++block)
      sequence |= codes.pair_of(index) << 2 * blocks++;
  }
  const auto first = [&](uint32_t count) { return sequence & ((1U << 2 * count) - 1); };
  uint32_t period = 1;
  while (blocks % period != 0 || sequence >> 2 * period != first(blocks - period)) ++period;
  return {period, first(period)};
}

}  // namespace

void build_code_table(const HuffmanSpec& spec, Coding coding, uint16_t* lookup, CodeSearch& search) {
  build_table(spec, packer_for(coding, false), lookup, search);
}

void ScanCodes::update(const Scan& scan, CodeStorage& storage) {
  pairs_.swap(earlier_pairs_);
  pairs_.clear();
  for (int index = 0; index < scan.component_count; ++index) {
    const Pair pair{scan.components[index].dc_table, scan.components[index].ac_table};
    pair_of_[index] = static_cast<int>(std::ranges::find(pairs_, pair) - pairs_.begin());
    if (pair_of_[index] == pair_count()) pairs_.push_back(pair);
  }
  cycle_ = cycle_of(scan, *this);
  if (std::exchange(coding_, scan.coding) == scan.coding && pairs_ == earlier_pairs_) return;
  for (int index = 0; index < pair_count(); ++index) {
    const auto& [dc, ac] = pairs_[index];
    if (coding_ != Coding::Blocks || !copy_standard_pair(dc, ac, storage, index))
      build_pair(dc, ac, coding_, storage, index);
  }
}

}  // namespace cudaimage::jpeg
