#pragma once

#include "engine/api/results.hpp"

namespace cudaimage::api {

// A file's bytes in memory, with its header mended. Throws UnusableFile.
class OpenFile {
 public:
  explicit OpenFile(const File& file, size_t most_bytes = SIZE_MAX);

  bool is_whole() const { return is_whole_; }
  std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  Buffer contents_{Memory::Pageable};
  std::vector<uint8_t> mended_;
  std::span<const uint8_t> bytes_;
  bool is_whole_ = true;
};

}  // namespace cudaimage::api
