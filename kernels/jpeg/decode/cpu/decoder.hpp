#pragma once

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/cpu/scan_checker.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg {

class CpuDecoder {
 public:
  explicit CpuDecoder(Stream& stream) : planes_(stream), srgb_planes_(stream) {}

  void decode(const Header& header, ByteSpan file, const ImageView& output, Orientation turn);

  const FileLayout& layout() const { return layout_; }
  const Findings& findings() const { return findings_; }

 private:
  FileLayout layout_;
  ScanChecker checker_;
  Findings findings_;
  Scratch planes_, srgb_planes_;
};

}  // namespace cudaimage::jpeg
