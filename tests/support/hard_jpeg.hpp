// Valid files that cost a decoder the most that we can make them.
#pragma once

#include <string>

#include "tests/support/files.hpp"

namespace cudaimage::test {

struct HardFile {
  std::string name;
  Bytes bytes;
  bool is_lossless = false;
};

std::vector<HardFile> hard_files(int width, int height);

}  // namespace cudaimage::test
