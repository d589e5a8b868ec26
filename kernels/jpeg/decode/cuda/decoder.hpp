#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/jpeg/decode/cuda/progressive_planner.hpp"
#include "kernels/jpeg/decode/decode.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

DecodeReport make_report(const FileLayout& layout, const Findings& in_data, bool cpu_fallback);

// All the stages of a sequential or lossless scan.
void add_sequential_scan(KernelChain& chain, const UploadedFile& file, const ScanLayout& scan,
                         ScanPlanner& planner, const Planes& planes);

class GpuDecoder {
 public:
  explicit GpuDecoder(Stream& stream) : stream_(stream) {}

  void start(const Header& header, ByteSpan file, const ImageView& output, const DecodeOptions& options);

  // Call once the stream has done the work.
  Findings finish();

  const FileLayout& layout() const { return layout_; }
  bool used_the_cpu() const { return used_the_cpu_; }

 private:
  // Counts the files that the process has under way.
  struct UnderWay {
    static inline std::atomic<int> count = 0;
    static bool crowded_lately();

    UnderWay() { ++count; }
    UnderWay(const UnderWay&) = delete;
    UnderWay& operator=(const UnderWay&) = delete;
    ~UnderWay() { --count; }
  };

  struct Profile {
    std::shared_ptr<const color::ProfileTable> table;
    Scratch words, narrowed_planes, planes;
  };

  Findings& findings() const { return *findings_.as<Findings>(); }
  void upload(ByteSpan bytes, Memory file_memory, bool may_fetch);
  void add_scans(const UploadedFile& file, const Planes& planes);
  Planes upload_planes_from_cpu(ByteSpan file);
  void add_output(const Header& header, PlanarPicture picture, const ImageView& output,
                  const DecodeOptions& options);
  PlanarPicture add_profile(PlanarPicture picture, const std::shared_ptr<const color::ProfileTable>& table);

  Stream& stream_;
  KernelChain chain_;
  FileLayout layout_;
  std::deque<ScanPlanner> planners_;  // one for each scan of a file
  ProgressivePlanner progressive_{stream_};
  Scratch staging_{stream_, Memory::Pinned};
  Scratch findings_{stream_, Memory::Pinned, sizeof(Findings)};
  Scratch bytes_{stream_, Memory::Device};
  Scratch planes_{stream_, Memory::Device};
  std::optional<Profile> profile_;
  bool used_the_cpu_ = false;
  std::optional<UnderWay> under_way_;
};

}  // namespace cudaimage::jpeg
