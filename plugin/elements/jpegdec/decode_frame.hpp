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
  // Starts the work. `coded` and `outlet` outlive this.
  FrameDecoding(const CodedFrame& coded, jpeg::DecodeOptions options, const Outlet& outlet);

  bool done() { return lease_.done(); }
  DecodedFrame finish(Waiting waiting);

 private:
  void start();

  const CodedFrame& coded_;
  jpeg::DecodeOptions options_;
  const Outlet& outlet_;
  StreamLease lease_;
  std::optional<OutputFrame> output_;
  jpeg::DecodeReport report_;
};

}  // namespace cudaimage::plugin
