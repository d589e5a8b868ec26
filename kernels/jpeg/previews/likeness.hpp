#pragma once

#include "kernels/jpeg/previews/sieve.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

struct FileView {
  const Header& header;
  std::span<const uint8_t> bytes;
};

// It decodes both, and waits.
Likeness likeness_of(const FileView& photo, const FileView& preview, Workspace& workspace);

}  // namespace cudaimage::jpeg
