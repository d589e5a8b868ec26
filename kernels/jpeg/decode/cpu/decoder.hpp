#pragma once

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/cpu/scan_walker.hpp"
#include "kernels/jpeg/decode/decode.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg {

class CpuDecoder {
 public:
  explicit CpuDecoder(Stream& stream)
      : pool_(stream.pool()), planes_(stream), narrowed_planes_(stream), srgb_planes_(stream) {}

  void decode(const Header& header, ByteSpan file, const ImageView& output, const DecodeOptions& options);

  const FileLayout& layout() const { return layout_; }
  const Findings& findings() const { return findings_; }

 private:
  MemoryPool& pool_;
  FileLayout layout_;
  ScanWalker walker_;
  Findings findings_;
  Scratch planes_, narrowed_planes_, srgb_planes_;
};

}  // namespace cudaimage::jpeg
