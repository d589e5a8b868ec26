#pragma once

#include "kernels/jpeg/decode/cuda/scan_job.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg {

// A file from its first scan on, in device memory.
struct UploadedBytes {
  const uint8_t* data;
  uint32_t file_offset, size;
};

// Gives arrays their places in `scratch`. for_each_array(visit) calls visit(pointer, count) for each.
template <class ForEachArray>
void place_arrays(Scratch& scratch, ForEachArray for_each_array) {
  constexpr size_t kAlignment = 128;
  size_t size = 0;
  for_each_array([&]<class T>(T*&, size_t count) { size += round_up(count * sizeof(T), kAlignment); });
  scratch.reserve(size);
  uint8_t* next = scratch.data();
  for_each_array([&]<class T>(T*& array, size_t count) {
    array = reinterpret_cast<T*>(next);
    next += round_up(count * sizeof(T), kAlignment);
  });
}

// Prepares the kernels' work on one scan, and owns the memory that they use.
class ScanPlanner {
 public:
  explicit ScanPlanner(Stream& stream) : stream_(stream) {}

  // The last job must be done. The scan's components are written to `planes`, within their sizes; one of
  // width 0 is not wanted.
  const ScanJob& plan(const FileLayout& layout, const ScanLayout& scan, const UploadedBytes& bytes,
                      const Planes& planes, Findings* findings);

  const ScanJob& job() const { return job_; }

 private:
  ScanVariables& variables() const { return *variables_.as<ScanVariables>(); }
  void describe_components(const Scan& scan, const Planes& planes);
  void describe_pairs(const Scan& scan);
  void choose_piece_size(uint32_t data_bytes);
  void plan_short_intervals(uint32_t byte_count);
  void plan_search(uint32_t byte_count);
  void plan_tasks(const FileLayout& layout, std::span<const IntervalLayout> intervals, uint32_t file_offset);
  void size_grids(uint32_t stretch_count, uint32_t piece_count);
  void place_scratch(const Scan& scan, bool has_short_intervals);

  Stream& stream_;
  ScanJob job_{};
  ScanCodes codes_;
  Scratch variables_{stream_, Memory::Pinned, sizeof(ScanVariables)};
  Scratch tasks_{stream_, Memory::Pinned};
  Scratch scratch_{stream_, Memory::Device};
};

}  // namespace cudaimage::jpeg
