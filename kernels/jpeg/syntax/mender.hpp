#pragma once

#include <array>
#include <vector>

#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// Turns the frames of a stream into files that stand alone: it adds the tables that an abbreviated frame
// leaves to an earlier one (T.81, B.4), moves a DNL marker's height into the frame header, and makes one
// header of one that starts again.
class Mender {
 public:
  struct Result {
    bool only_tables = false;     // they are for the next frames
    std::vector<uint8_t> file{};  // empty if the frame needs no mending
  };

  // Takes any bytes, in the order of the stream.
  Result mend(ByteSpan file);

 private:
  static constexpr size_t kSlots = 4;
  template <class Bytes>
  using Tables = std::array<Bytes, 3 * kSlots>;  // quantisation, DC, AC

  struct Outline;
  static Outline read_outline(ByteSpan file);
  Result mend_joined(std::vector<uint8_t> file);
  std::vector<uint8_t> inherited_tables(const Outline& outline) const;
  void keep_tables(const Outline& outline, bool inherits);

  Tables<std::vector<uint8_t>> tables_;
  std::vector<uint8_t> frame_header_;  // of the frame that the tables came with; empty if they came alone
};

}  // namespace cudaimage::jpeg
