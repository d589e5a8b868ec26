#pragma once

#include "kernels/jpeg/decode/decode.hpp"
#include "plugin/base/splitter.hpp"
#include "plugin/runtime/outlet.hpp"

namespace cudaimage::plugin {

struct DecodedFrame {
  BufferPtr buffer;
  jpeg::DecodeReport report;
};

// One frame on its stream. Two fields are woven, and a frame without pictures gives grey.
class FrameDecoding {
 public:
  // Starts the work. `coded` outlives this.
  FrameDecoding(const CodedFrame& coded, jpeg::DecodeSettings options, const Outlet& outlet);

  bool done() { return lease_.end().reached(); }
  DecodedFrame finish(Waiting waiting);

 private:
  bool take_report();

  const CodedFrame& coded_;
  Orientation turn_;
  StreamLease lease_;
  std::optional<OutputFrame> output_;
  jpeg::DecodeReport report_;
};

}  // namespace cudaimage::plugin
