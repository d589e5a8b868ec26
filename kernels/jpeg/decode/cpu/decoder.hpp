#pragma once

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/cpu/scan_checker.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/buffer.hpp"

namespace cudaimage::jpeg {

class CpuDecoder {
 public:
  void decode(const Header& header, ByteSpan file, const ImageView& output, Orientation turn);

  const FileLayout& layout() const { return layout_; }
  const Findings& findings() const { return findings_; }

 private:
  FileLayout layout_;
  ScanChecker checker_;
  Findings findings_;
  Buffer planes_{Memory::Pageable};
};

}  // namespace cudaimage::jpeg
