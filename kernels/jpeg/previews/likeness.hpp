#pragma once

#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

struct FileView {
  const Header& header;
  std::span<const uint8_t> bytes;
};

// Whether `preview` shows the photo at another size, perhaps between bars. It decodes both, and waits.
bool shows_the_same(const FileView& photo, const FileView& preview, Workspace& workspace);

}  // namespace cudaimage::jpeg
