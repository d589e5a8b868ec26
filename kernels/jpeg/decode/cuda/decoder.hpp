#pragma once

#include <deque>
#include <optional>

#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/jpeg/decode/cuda/scan_planner.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

class GpuDecoder {
 public:
  explicit GpuDecoder(Stream& stream) : stream_(stream) {}

  void start(const Header& header, ByteSpan file, Memory file_memory, const ImageView& output,
             Orientation turn);

  // Call once the stream has done the work.
  Findings finish();

  const FileLayout& layout() const { return layout_; }

 private:
  struct Profile {
    std::shared_ptr<const color::ProfileTable> table;
    Scratch words, planes;
  };

  Findings& findings() const { return *findings_.as<Findings>(); }
  UploadedBytes upload(ByteSpan file, size_t offset, Memory file_memory);
  void add_scans(const UploadedBytes& bytes, const Planes& planes);
  Planes upload_libjpeg_planes();
  PlanarPicture add_profile(const PlanarPicture& picture,
                            const std::shared_ptr<const color::ProfileTable>& table);

  Stream& stream_;
  KernelChain chain_;
  FileLayout layout_;
  std::deque<ScanPlanner> planners_;  // one for each scan of a file
  Scratch staging_{stream_, Memory::Pinned};
  Scratch findings_{stream_, Memory::Pinned, sizeof(Findings)};
  Scratch bytes_{stream_, Memory::Device};
  Scratch planes_{stream_, Memory::Device};
  std::optional<Profile> profile_;
  bool unfinished_ = false;
};

}  // namespace cudaimage::jpeg
