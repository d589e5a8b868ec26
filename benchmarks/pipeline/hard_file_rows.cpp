// What the hardest files cost the cameras beside them, and a pipeline that is told to stop.
#include <chrono>
#include <thread>

#include "benchmarks/pipeline/cameras.hpp"
#include "tests/elements/pipeline.hpp"
#include "tests/support/hard_jpeg.hpp"

namespace cudaimage::bench {
namespace {

double stop_us(const test::Bytes& file) {
  using Clock = std::chrono::steady_clock;
  std::optional<test::Pipeline> pipeline(
      std::in_place,
      "appsrc name=in caps=image/jpeg,parsed=true ! cudajpegdec ! appsink name=out sync=false");
  pipeline->push(test::to_buffer(file, 0));
  pipeline->pull();
  for (int frame = 1; frame <= 16; ++frame) pipeline->push(test::to_buffer(file, frame));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const Clock::time_point start = Clock::now();
  pipeline.reset();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

void hard_file_rows(Bench& bench) {
  constexpr int kCameras = 64, kTimedFrames = 45;
  const std::string name = "Beside the hardest 1080p files";
  if (!bench.wants(name)) return;
  const Cameras cameras(bench.options(), {bench.photo_jpeg(bench.photo_names()[0], FrameSize::P1080)});
  double longest_stop_us = 0;
  for (const test::HardFile& file : test::hard_files(1920, 1080)) {
    const CameraFigures figures =
        cameras.run(kCameras, Phases::Random, bench.options().frames(kTimedFrames), {file.bytes});
    bench.report({.name = name + ", " + file.name + ": 99% of 64 cameras' frames within",
                  .ours = figures.delay_us,
                  .bar = 5000});
    longest_stop_us = std::max(longest_stop_us, stop_us(file.bytes));
  }
  bench.report({.name = name + ": the longest time to stop", .ours = longest_stop_us, .bar = 200000});
}

const Section kSection(92, hard_file_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
