#pragma once

#include "kernels/jpeg/decode/cuda/scan_job.hpp"
#include "kernels/jpeg/decode/decode.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg {

// What the scans of a file share.
struct UploadedFile {
  const FileLayout& layout;
  const uint8_t* data;  // from its first scan on, in device memory, with room for another stretch
  uint32_t file_offset, size;
  Findings* findings;  // in pinned memory
  Aim aim;
  int left, top;  // the pixel at which the planes begin: a corner of an MCU
};

// Prepares the kernels' work on one scan, and owns the memory that they use.
class ScanPlanner {
 public:
  explicit ScanPlanner(Stream& stream) : stream_(stream) {}

  // The last job must be done. The scan's components are written to `planes`, within their sizes; one of
  // width 0 is not wanted.
  const ScanJob& plan(const UploadedFile& file, const ScanLayout& scan, const Planes& planes);

  const ScanJob& job() const { return job_; }
  Slice scratch() const { return scratch_.slice(0, scratch_.capacity()); }

 private:
  ScanVariables& variables() const { return *variables_.as<ScanVariables>(); }
  void describe_components(const UploadedFile& file, const Scan& scan, const Planes& planes);
  void describe_pairs();
  void choose_piece_size(uint32_t data_bytes);
  void plan_short_intervals(uint32_t byte_count);
  void plan_search(uint32_t byte_count);
  void plan_tasks(const FileLayout& layout, std::span<const IntervalLayout> intervals, uint32_t file_offset);
  void size_grids(uint32_t stretch_count, uint32_t piece_count);
  void place_scratch(const Scan& scan, bool has_short_intervals);

  Stream& stream_;
  Scratch variables_{stream_, Memory::Pinned, sizeof(ScanVariables)};
  Aim aim_ = Aim::Latency;
  ScanJob job_{};
  ScanCodes codes_;
  Scratch tasks_{stream_, Memory::Pinned};
  Scratch scratch_{stream_, Memory::Device};
};

}  // namespace cudaimage::jpeg
