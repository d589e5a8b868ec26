#include "kernels/jpeg/decode/cuda/speculative_planner.hpp"

#include <algorithm>
#include <chrono>

#include "kernels/runtime/interruption.hpp"
namespace cudaimage::jpeg {

// All first scans run before any refinement, and a block's start leaves a bit free.
bool suits_speculation(const FileLayout& layout) {
  std::array<Mask, kMaxComponents> refined{};
  for (const ScanLayout& scan : layout.scans) {
    if (!is_ac(scan)) continue;
    const Band& band = scan.scan.band;
    Mask& own = refined[scan.scan.components[0].index];
    if (!band.refines && (own & mask_of(band)) != 0) return false;
    if (band.refines) own |= mask_of(band);
  }
  constexpr uint32_t kMostBytes = kInRun / 16;
  return std::ranges::all_of(layout.intervals,
                             [](const IntervalLayout& interval) { return interval.data_bytes < kMostBytes; });
}

void SpeculativePlanner::decode(const UploadedFile& file, std::deque<ScanPlanner>& planners,
                                const Planes& planes) {
  const FileLayout& layout = file.layout;
  place_memory(layout);
  stream_.submit_deferred();  // the chains below depend on it
  for (size_t first = 0; first < layout.scans.size(); first += kScansAtOnce) {
    if (first > 0) wait();
    if (file.findings->has(Finding::NeedsCpu)) return;
    const size_t count = std::min(kScansAtOnce, layout.scans.size() - first);
    for (size_t index = first; index < first + count; ++index)
      search_scan(file, layout.scans[index], planners[index]);
    stream_.submit_deferred();
    for (size_t index = first; index < first + count; ++index)
      start_scan(file, layout.scans[index], planners[index].job());
  }
  refine(file);
  const Smoothings guesses =
      needs_smoothing(layout) ? smoothings(file, planners[layout.scans.size() - 1].job()) : Smoothings{};
  launch_progressive_output(stream_, plan_output(layout, planes, guesses), layout.frame);
}

void SpeculativePlanner::place_memory(const FileLayout& layout) {
  const Frame& frame = layout.frame;
  size_t starts = 0, most_blocks = 0;
  int ac_scans = 0, refinements = 0;
  for (const ScanLayout& scan : layout.scans) {
    if (!is_ac(scan)) continue;
    starts += scan.scan.mcu_count;
    most_blocks = std::max<size_t>(most_blocks, scan.scan.mcu_count);
    refinements += scan.scan.band.refines;
    ++ac_scans;
  }
  memory_.reserve_arrays([&](auto visit) {
    for (int index = 0; index < frame.component_count; ++index) {
      visit_component(frame, index, dc_[index], masks_[index], visit);
    }
    visit(next_starts_, starts);
    visit(unit_blocks_, most_blocks);
    visit(waves_, std::min(refinements, kMostRefinements));
    visit(scan_list_, ac_scans);
    visit(ignored_findings_, 1);
  });
  stream_.fill(memory_.data(), 0, reinterpret_cast<uint8_t*>(next_starts_) - memory_.data());
  stream_.fill(next_starts_, static_cast<uint8_t>(kNoStart), starts * sizeof(uint32_t));
  pinned_.reserve(ac_scans * sizeof(AcScan) + kMostRefinements * sizeof(uint32_t));
  for (std::vector<AcScan>& scans : ac_scans_) scans.clear();
}

// The search for blocks takes units for blocks, and judges ends as in a sequential scan.
void SpeculativePlanner::search_scan(const UploadedFile& file, const ScanLayout& layout,
                                     ScanPlanner& planner) {
  ScanJob job = planner.plan(file, layout, {});
  job.findings = ignored_findings_;
  stream_.begin_chain();
  (layout.scan.band.refines ? launch_unstuffing : launch_block_search)(stream_, job, file.size);
}

void SpeculativePlanner::start_scan(const UploadedFile& file, const ScanLayout& layout, ScanJob job) {
  const Scan& scan = layout.scan;
  job.findings = ignored_findings_;
  if (!is_ac(layout)) {
    DcScan dc{{}, scan.band};
    for (int index = 0; index < scan.component_count; ++index)
      dc.planes[index] = dc_[scan.components[index].index];
    return launch_dc_scan(stream_, job, dc, file.findings);
  }
  std::vector<AcScan>& earlier = ac_scans_[scan.components[0].index];
  const AcScan ac{job.words,
                  job.intervals,
                  job.variables->codes.tables(),
                  next_starts_,
                  masks_[scan.components[0].index],
                  scan.band,
                  job.piece_words(),
                  job.mcu_count,
                  job.mcus_in_interval,
                  -1};
  next_starts_ += job.mcu_count;
  const bool follows_a_refinement =
      std::ranges::any_of(earlier, [](const AcScan& other) { return other.band.refines; });
  if (!scan.band.refines)
    launch_first_ac_scan(stream_, job, ac, unit_blocks_, follows_a_refinement, file.findings);
  earlier.push_back(ac);
}

// The refinements of one component follow each other by two steps. Those of different ones are independent.
void SpeculativePlanner::refine(const UploadedFile& file) {
  RefinementStep step{};
  step.waves = waves_;
  step.finished_blocks = pinned_.as<uint32_t>();
  step.findings = file.findings;
  step.segments_between_guesses = file.aim == Aim::Throughput ? 2 : 1;
  for (const std::vector<AcScan>& scans : ac_scans_) {
    bool follows = false;
    for (const AcScan& scan : scans) {
      if (!scan.band.refines) continue;
      step.scans[step.count] = scan;
      step.scans[step.count].follows = std::exchange(follows, true) ? step.count - 1 : -1;
      if (++step.count == kMostRefinements) refine_together(file, step);
    }
  }
  if (step.count > 0) refine_together(file, step);
}

void SpeculativePlanner::refine_together(const UploadedFile& file, RefinementStep& step) {
  using namespace std::chrono_literals;
  constexpr int kMostSteps = 6;
  const auto finished = [&] {
    return std::ranges::equal(std::span(step.scans, step.count), std::span(step.finished_blocks, step.count),
                              {}, &AcScan::blocks);
  };
  step.parity = 0;
  launch_refinement_start(stream_, step);
  int steps = 2;
  do {
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < steps; ++count, step.parity ^= 1) launch_refinement_step(stream_, step);
    wait();
    steps = std::clamp(static_cast<int>(steps * 1200us / (std::chrono::steady_clock::now() - start + 1us)), 1,
                       kMostSteps);
  } while (!finished() && !file.findings->has(Finding::NeedsCpu));
  step.count = 0;
}

Smoothings SpeculativePlanner::smoothings(const UploadedFile& file, const ScanJob& last_scan) {
  const size_t count = last_scan.interval_count();
  const PooledBuffer intervals = stream_.pool().take(Memory::Pinned, count * sizeof(Interval));
  stream_.hold(intervals);
  stream_.copy(intervals->data(), last_scan.intervals, count * sizeof(Interval));
  wait();
  std::vector<uint32_t> whole_mcus;
  for (const Interval& interval : std::span(intervals->as<Interval>(), count))
    whole_mcus.push_back((std::max(interval.starts_found, 1U) - 1) / last_scan.blocks_in_mcu);
  return plan_smoothing(file.layout, whole_mcus);
}

ProgressiveOutput SpeculativePlanner::plan_output(const FileLayout& layout, const Planes& planes,
                                                  const Smoothings& smoothings) {
  ProgressiveOutput output{scan_list_, {}};
  auto* list = reinterpret_cast<AcScan*>(pinned_.as<uint32_t>() + kMostRefinements);
  uint32_t count = 0;
  for (int index = 0; index < layout.frame.component_count; ++index) {
    const auto end = static_cast<uint32_t>(std::ranges::copy(ac_scans_[index], list + count).out - list);
    output.components[index] = describe_component(layout, index, planes[index], dc_[index], count, end);
    output.components[index].smoothing = smoothings[index];
    count = end;
  }
  stream_.copy(scan_list_, list, count * sizeof(AcScan));
  return output;
}

void SpeculativePlanner::wait() {
  stream_.fence().wait(Waiting::Thrifty);
  Interruption::check();
}

}  // namespace cudaimage::jpeg
