#pragma once

#include "kernels/core/buffer.hpp"
#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/header.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/scan_checker.hpp"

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
