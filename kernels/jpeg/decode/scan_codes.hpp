#pragma once

#include <utility>
#include <vector>

#include "kernels/jpeg/decode/interval_end.hpp"
#include "kernels/jpeg/syntax/frame.hpp"

namespace cudaimage::jpeg {

struct CodeStorage {
  alignas(16) uint16_t lookups[kMaxComponents * CodeTables::kPairEntries];
  alignas(16) uint16_t multi_symbol[kMaxComponents * kLookupEntries];  // for Coding::Blocks
  CodeSearch searches[2 * kMaxComponents];

  CUDAIMAGE_HOST_DEVICE CodeTables tables() const { return {lookups, searches}; }
};

// For a scan with one kind of code.
void build_code_table(const HuffmanSpec& spec, Coding coding, uint16_t* lookup, CodeSearch& search);

// Which pair of Huffman tables each component of a scan uses. Components with equal tables share a pair.
class ScanCodes {
 public:
  // Cameras repeat their tables in every frame, so `storage` is left alone if they are as they were the
  // last time. It must be the same each time.
  void update(const Scan& scan, CodeStorage& storage);

  int pair_count() const { return static_cast<int>(pairs_.size()); }
  int pair_of(int scan_component) const { return pair_of_[scan_component]; }
  PairCycle cycle() const { return cycle_; }

 private:
  using Pair = std::pair<HuffmanSpec, HuffmanSpec>;

  Coding coding_ = Coding::Blocks;
  std::vector<Pair> pairs_, earlier_pairs_;
  std::array<int, kMaxComponents> pair_of_{};
  PairCycle cycle_{};
};

}  // namespace cudaimage::jpeg
