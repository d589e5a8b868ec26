// Compares the kernels with the CPU backend on any bytes. The fuzzer uses this too.
#pragma once

#include "tests/kernels/decode/decoding.hpp"

namespace cudaimage::test {

struct Agreement {
  bool damaged = false;
  std::string disagreement{};
};

inline Agreement compare_backends(std::span<const uint8_t> file, Format format, Workspace& tested,
                                  Workspace& on_cpu, uint64_t max_pixels = 300 * 300,
                                  Orientation turn = Orientation::Upright) {
  jpeg::Header header;
  try {
    header = jpeg::read_header(file, max_pixels);
  } catch (const UnusableFile&) {
    return {};
  }
  if (format_info(format).depth.is_deep() && !header.can_be_deep()) format = header.default_format();
  if (swaps_sides(turn)) std::swap(header.width, header.height);
  const ImageLayout layout = ImageLayout::aligned(format, header.width, header.height);
  const Decoded ours = decode_into(layout, tested, file, {.turn = turn});
  const Decoded theirs = decode_into(layout, on_cpu, file, {.turn = turn});
  Agreement result{!theirs.report.damage.empty()};
  if (ours.report.damage != theirs.report.damage || ours.report.quirks != theirs.report.quirks ||
      ours.report.leftover != theirs.report.leftover) {
    result.disagreement =
        "the reports differ: '" + ours.report.damage + "' and '" + theirs.report.damage + "'";
  } else if (!ours.picture.padding_intact()) {
    result.disagreement = "bytes outside the rows were written";
  } else {
    result.disagreement = difference(ours.picture.view(), theirs.picture.view());
  }
  return result;
}

}  // namespace cudaimage::test
