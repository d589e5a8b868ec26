#pragma once

#include "kernels/jpeg/previews/sieve.hpp"
#include "kernels/jpeg/syntax/cutter.hpp"
#include "kernels/jpeg/syntax/mender.hpp"

namespace cudaimage::python {

// The frames of a JPEG stream that is cut anywhere, each as a file of its own. A bad one may be empty.
class StreamFrames {
 public:
  using File = std::vector<uint8_t>;

  StreamFrames(bool is_one_file, uint64_t max_pixels);

  std::vector<File> push(std::span<const uint8_t> bytes) { return sieve(cutter_.push(bytes)); }
  std::vector<File> finish();
  std::string take_warning() { return previews_.take_warning(); }

 private:
  std::vector<File> sieve(std::vector<jpeg::Cutter::Picture> pictures);
  jpeg::Likeness likeness_to_photo(const File& file) const;

  uint64_t max_pixels_;
  jpeg::Cutter cutter_;
  jpeg::Mender mender_;
  jpeg::PreviewSieve<File> previews_;
  File photo_;
};

}  // namespace cudaimage::python
