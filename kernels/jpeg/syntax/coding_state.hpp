#pragma once

#include <optional>

#include "kernels/jpeg/syntax/frame.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// The frame and the tables that a file's segments have defined so far. Of an 8-bit DCT file it accepts no
// more than libjpeg-turbo does, which may be given the same segments. Every fault throws UnusableFile.
class CodingState {
 public:
  // Returns false for a segment that has no bearing on the pixels. SOS goes to read_scan.
  bool apply(const Segment& segment);

  // Huffman tables are filled in unless the frame is arithmetic.
  Scan read_scan(ByteSpan payload);

  // The scan that would have held a component which the file lacks.
  Scan missing_scan(int component) const;

  const Frame& frame() const { return frame_; }
  const QuirkSet& quirks() const { return quirks_; }

 private:
  static constexpr int kTableSlots = 4;
  enum TableClass { kDc, kAc, kTableClasses };

  void read_frame(uint8_t code, ByteSpan payload);
  void read_quant_tables(ByteSpan payload);
  void read_huffman_tables(ByteSpan payload);
  void read_restart_interval(ByteSpan payload);
  int find_component(int id, const Scan& scan) const;
  const QuantTable& quant_table(int slot) const;
  const HuffmanSpec& huffman_table(TableClass table_class, int slot);
  void read_coding(ByteSpan payload, Scan& scan);
  void read_band(ByteSpan fields, Scan& scan) const;
  void read_prediction(ByteSpan fields, Scan& scan) const;
  void lay_out_mcus(Scan& scan) const;

  Frame frame_;
  ByteSpan frame_header_;
  std::array<std::optional<QuantTable>, kTableSlots> quant_tables_;
  std::array<std::array<std::optional<HuffmanSpec>, kTableSlots>, kTableClasses> huffman_tables_;
  int restart_interval_ = 0;
  QuirkSet quirks_;
};

}  // namespace cudaimage::jpeg
