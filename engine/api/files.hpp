#pragma once

#include "engine/api/results.hpp"

namespace cudaimage::api {

// A file's bytes in memory, with its header mended. Throws UnusableFile.
class OpenFile {
 public:
  explicit OpenFile(const File& file);

  std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  Buffer contents_{Memory::Pageable};
  std::vector<uint8_t> mended_;
  std::span<const uint8_t> bytes_;
};

}  // namespace cudaimage::api
