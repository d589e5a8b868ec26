#pragma once

#include "kernels/jpeg/decode/decode.hpp"
#include "plugin/elements/jpegdec/splitter.hpp"
#include "plugin/runtime/outlet.hpp"

namespace cudaimage::plugin {

struct DecodedFrame {
  BufferPtr buffer;
  jpeg::DecodeReport report;
};

// Decodes a frame, weaving its fields if it has two, and waits for it. One without pictures gives grey.
DecodedFrame decode_frame(const CodedFrame& coded, jpeg::Orientation turn, Outlet& outlet, Lane& lane);

}  // namespace cudaimage::plugin
