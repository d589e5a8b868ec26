// Runs the decoder as its callers do.
#pragma once

#include <optional>

#include "kernels/jpeg/decode/decode.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

struct Decoded {
  Picture picture;
  jpeg::DecodeReport report;
};

inline Decoded decode_into(const ImageLayout& layout, Workspace& workspace, std::span<const uint8_t> file,
                           const jpeg::DecodeSettings& settings = {}) {
  BackendPicture output(Picture(layout), workspace.stream());
  const jpeg::DecodeReport report =
      jpeg::decode(jpeg::read_header(file), file, output.view(), settings, workspace);
  return {output.download(), report};
}

// Without a format, to the file's natural one.
inline Decoded decode(Workspace& workspace, std::span<const uint8_t> file,
                      std::optional<Format> format = Format::RGB) {
  const jpeg::Header header = jpeg::read_header(file);
  return decode_into(
      ImageLayout::aligned(format.value_or(header.natural_format), header.width, header.height), workspace,
      file);
}

inline int rounds_by_speed(int for_gpu, int for_cpu, int for_emulator) {
  return rounds(on_gpu() ? for_gpu : emulated() ? for_emulator : for_cpu);
}

}  // namespace cudaimage::test
