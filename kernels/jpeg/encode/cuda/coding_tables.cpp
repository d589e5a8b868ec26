#include "kernels/jpeg/encode/cuda/coding_tables.hpp"

#include "kernels/jpeg/encode/quantization.hpp"

namespace cudaimage::jpeg::encoder {

HuffmanSpecs standard_huffman_specs() {
  return {{{standard_dc_table(0), standard_ac_table(0)}, {standard_dc_table(1), standard_ac_table(1)}}};
}

CodingTables standard_coding_tables(int quality) {
  const HuffmanSpecs specs = standard_huffman_specs();
  CodingTables tables{};
  for (int slot = 0; slot < kTableSlots; ++slot) {
    CodingTable& table = tables.slots[slot];
    const QuantTable steps = quant_table(slot, quality);
    for (int index = 0; index < kBlockSize; ++index) {
      table.reciprocals[index] = (int64_t{1} << 32) / (kDctGain * steps[kZigzag[index]]) + 1;
    }
    for (int table_class : {kDcClass, kAcClass}) {
      const HuffmanSpec& spec = specs.slots[slot][table_class];
      for (int position = spec.symbol_count() - 1; position >= 0; --position) {
        table.codes[entry_of(table_class, spec.symbols[position])] = code_at(spec, position);
      }
    }
  }
  return tables;
}

}  // namespace cudaimage::jpeg::encoder
