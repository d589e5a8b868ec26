#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>

namespace cudaimage::bench {

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() /
              ("cudaimage-" + std::to_string(getpid()) + "-" + name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace cudaimage::bench
