#pragma once

#include <deque>

#include "kernels/jpeg/decode/cuda/scan_planner.hpp"
#include "kernels/jpeg/decode/cuda/stages.hpp"

namespace cudaimage::jpeg {

// Whether the kernels can take this progressive file. What they cannot, no encoder writes.
bool suits_speculation(const FileLayout& layout);

// Takes a progressive file through the kernels that guess, and owns their memory. They finish one large file
// sooner than a serial walk does, and treat any damage.
//
// Streams share a few hardware queues, in which work waits behind that of other streams. So it queues about a
// millisecond at a time, and waits for that.
class SpeculativePlanner {
 public:
  explicit SpeculativePlanner(Stream& stream) : stream_(stream) {}

  // The last stage, which writes `planes`, is only queued. `planners` has one for each scan.
  void decode(const UploadedFile& file, std::deque<ScanPlanner>& planners, const Planes& planes);

 private:
  static constexpr size_t kScansAtOnce = 12;

  void place_memory(const FileLayout& layout);
  void search_scan(const UploadedFile& file, const ScanLayout& layout, ScanPlanner& planner);
  void start_scan(const UploadedFile& file, const ScanLayout& layout, ScanJob job);
  void refine(const UploadedFile& file);
  void refine_together(const UploadedFile& file, RefinementStep& step);
  Smoothings smoothings(const UploadedFile& file, const ScanJob& last_scan);
  ProgressiveOutput plan_output(const FileLayout& layout, const Planes& planes, const Smoothings& smoothings);
  void wait();

  Stream& stream_;
  Scratch memory_{stream_, Memory::Device};
  Scratch pinned_{stream_, Memory::Pinned};
  std::array<DcPlane, kMaxComponents> dc_{};
  std::array<Mask*, kMaxComponents> masks_{};
  std::array<std::vector<AcScan>, kMaxComponents> ac_scans_;
  uint32_t* next_starts_ = nullptr;
  uint32_t* unit_blocks_ = nullptr;
  Wave* waves_ = nullptr;
  AcScan* scan_list_ = nullptr;
  Findings* ignored_findings_ = nullptr;
};

}  // namespace cudaimage::jpeg
