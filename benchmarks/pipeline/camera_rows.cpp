#include <iostream>

#include "benchmarks/pipeline/cameras.hpp"

namespace cudaimage::bench {
namespace {

constexpr double kDelayBarUs = 5000;

struct Bars {
  std::optional<double> delay_us{}, megabytes{}, percent_of_a_core{};
};

void report(Bench& bench, const std::string& name, const CameraFigures& figures, const Bars& bars) {
  bench.report({.name = name + ": 99% of frames within", .ours = figures.delay_us, .bar = bars.delay_us});
  bench.report({.name = name + ": device memory each",
                .unit = Unit::Megabytes,
                .ours = figures.megabytes_each,
                .bar = bars.megabytes});
  bench.report({.name = name + ": share of a core each",
                .unit = Unit::Percent,
                .ours = figures.percent_of_a_core_each,
                .bar = bars.percent_of_a_core});
}

void report_losses(Bench& bench, const std::string& name, const CameraFigures& figures, const Bars& bars) {
  bench.report({.name = name + ": dropped", .unit = Unit::Frames, .ours = 1.0 * figures.dropped, .bar = 0});
  bench.report({.name = name + ": slowest frame", .ours = figures.longest_delay_us});
  report(bench, name, figures, bars);
}

// One camera's run holds few frames, so a moment's load on the host would decide its figures.
CameraFigures median_of_runs(const Cameras& cameras, int count, const Options& options) {
  constexpr int kTimedFrames = 90;
  std::vector<double> delays, megabytes, percents;
  for (int run = 0; run < (count == 1 ? options.runs : 1); ++run) {
    const CameraFigures figures = cameras.run(count, Phases::Even, options.frames(kTimedFrames));
    if (figures.dropped > 0) std::cerr << count << " cameras dropped " << figures.dropped << " frames\n";
    delays.push_back(figures.delay_us);
    megabytes.push_back(figures.megabytes_each);
    percents.push_back(figures.percent_of_a_core_each);
  }
  return {.delay_us = median_of(delays),
          .megabytes_each = median_of(megabytes),
          .percent_of_a_core_each = median_of(percents)};
}

void even_phase_rows(Bench& bench) {
  const std::pair<int, Bars> cases[] = {{1, {.percent_of_a_core = 3}}, {64, {kDelayBarUs, 100}}, {250, {}}};
  for (const auto& [count, bars] : cases) {
    const std::string name = "Live 1080p30 cameras, " + std::to_string(count);
    if (!bench.wants(name)) continue;
    const Cameras cameras(bench.options(), {bench.photo_jpeg(bench.photo_names()[0], FrameSize::P1080)});
    report(bench, name, median_of_runs(cameras, count, bench.options()), bars);
  }
}

// Four short trials find a multiple of kStep. If none keeps up, it gives the lowest.
int most_that_keep_up(const Cameras& cameras, const Options& options) {
  constexpr int kStep = 50, kTrialFrames = 60;
  int keep_up = 0, too_many = 16 * kStep;
  while (too_many - keep_up > kStep) {
    const int count = (keep_up + too_many) / 2;
    const CameraFigures figures = cameras.run(count, Phases::Random, options.frames(kTrialFrames));
    std::cerr << "tried " << count << " cameras: " << figures.dropped << " frames dropped, 99% within "
              << static_cast<int>(figures.delay_us) << " us\n";
    (figures.dropped == 0 && figures.delay_us <= kDelayBarUs ? keep_up : too_many) = count;
  }
  return std::max(keep_up, kStep);
}

void random_phase_rows(Bench& bench) {
  constexpr int kTimedFrames = 900;
  const Options& options = bench.options();
  const auto name_for = [](const std::string& count) { return "Cameras in random phases, " + count; };
  if (!bench.wants_with_sets(name_for(options.cameras ? std::to_string(*options.cameras) : "most"))) return;
  const Cameras cameras(options, bench.photo_set("clip"));
  const int count = options.cameras ? *options.cameras : most_that_keep_up(cameras, options);
  const CameraFigures figures = cameras.run(count, Phases::Random, options.frames(kTimedFrames));
  report_losses(bench, name_for(std::to_string(count)), figures, {.delay_us = kDelayBarUs, .megabytes = 25});
}

void hardship_rows(Bench& bench) {
  constexpr int kCameras = 350, kTimedFrames = 150;
  const std::pair<const char*, Hardship> cases[] = {
      {"Cameras with a stall of 50 ms, ", {.stall = std::chrono::milliseconds(50)}},
      {"Cameras with a stall and async-depth=4, ",
       {.stall = std::chrono::milliseconds(50), .async_depth = 4}},
      {"Cameras without is-live, ", {.unaware_of_liveness = true}}};
  const int count = bench.options().cameras.value_or(kCameras);
  for (const auto& [kind, hardship] : cases) {
    const std::string name = kind + std::to_string(count);
    if (!bench.wants_with_sets(name)) continue;
    const Cameras cameras(bench.options(), bench.photo_set("clip"));
    report_losses(bench, name,
                  cameras.run(count, Phases::Random, bench.options().frames(kTimedFrames), hardship), {});
  }
}

void live_camera_line_rows(Bench& bench) {
  constexpr int kCameras = 200, kTimedFrames = 150;
  const std::string name = "Live camera lines, " + std::to_string(kCameras);
  if (!bench.wants_with_sets(name)) return;
  const Cameras cameras(bench.options(), bench.photo_set("clip"), CameraJob::CameraLine);
  report(bench, name, cameras.run(kCameras, Phases::Random, bench.options().frames(kTimedFrames)),
         {.delay_us = kDelayBarUs, .megabytes = 41});
}

const Section kEven(91, even_phase_rows, Section::Runs::OnEitherBackend);
const Section kRandom(92, random_phase_rows, Section::Runs::OnEitherBackend);
const Section kHardship(92, hardship_rows, Section::Runs::OnEitherBackend);
const Section kCameraLines(92, live_camera_line_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
