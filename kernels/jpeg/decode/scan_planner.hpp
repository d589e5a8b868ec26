#pragma once

#include "kernels/core/buffer.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/scan_job.hpp"

namespace cudaimage::jpeg {

// Prepares the kernels' work on one scan, and owns the memory that they use.
class ScanPlanner {
 public:
  // The last job must be done. `file` is where the kernels find the file's bytes. The scan's components are
  // written to `planes`, within their sizes; one of width 0 is not wanted.
  const ScanJob& plan(const FileLayout& layout, const ScanLayout& scan, const uint8_t* file,
                      const Planes& planes, Findings* findings);

 private:
  ScanVariables& variables() const { return *variables_.as<ScanVariables>(); }
  void describe_components(const Scan& scan, const Planes& planes);
  void describe_pairs(const Scan& scan);
  void choose_piece_size(std::span<const IntervalLayout> intervals);
  void write_tasks(const FileLayout& layout, std::span<const IntervalLayout> intervals);
  void place_scratch(size_t interval_count);

  ScanJob job_{};
  ScanCodes codes_;
  Buffer variables_{Memory::Pinned, sizeof(ScanVariables)};
  Buffer tasks_{Memory::Pinned};
  Buffer scratch_{Memory::Device};
};

}  // namespace cudaimage::jpeg
