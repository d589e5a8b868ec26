#pragma once

#include <span>
#include <string>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

struct DecodeReport {
  std::string damage;         // what is wrong with the scan; empty if nothing is
  bool cpu_fallback = false;  // progressive or arithmetic: libjpeg-turbo decodes the entropy
  QuirkSet quirks{};          // those found past the header
};

// Starts decoding `file`, whose header is `header`, on the workspace's stream. `file` may be released on
// return, unless `file_memory` is Pinned: that saves a copy, and the file must stay until the work is done.
// Whatever the scan holds, every pixel is written: grey where data is missing.
//
// `output` has one of kOutputFormats and the picture's size after `turn`. YUV and grey keep the header's
// colorimetry, or have JFIF's after its `to_srgb`.
void start_decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                  Orientation turn, Workspace& workspace, Memory file_memory = Memory::Pageable);

// Call once the stream has done the work of start_decode, and before the next one on this workspace.
DecodeReport finish_decode(Workspace& workspace);

}  // namespace cudaimage::jpeg
