// The main job on one file that repeats.
#include "benchmarks/pipeline/launch.hpp"
#include "benchmarks/pipeline/scratch_file.hpp"
#include "tests/elements/pipeline.hpp"

namespace cudaimage::bench {
namespace {

// The nearest that stock elements come to the main job.
constexpr const char* kStockJob =
    "queue ! jpegdec ! queue ! videomedian ! queue ! videoscale ! video/x-raw,width=960,height=540 ! queue ! "
    "jpegenc";
constexpr const char* kStockJobName =
    "one stock CPU line with less work: a 5-point median of luma, no bilateral";

void looped_file_rows(Bench& bench) {
  const Options& options = bench.options();
  for (const std::string& photo : bench.photo_names()) {
    const bool standard = photo == bench.photo_names()[0];
    Row row{"Main job through gst-launch-1.0, 1080p" + (standard ? "" : ", " + photo), Unit::PerSecond};
    if (!bench.wants(row.name)) continue;
    const test::Bytes jpeg = bench.photo_jpeg(photo, FrameSize::P1080);
    const ScratchFile file("frame.jpg");
    test::write_file(file.path(), jpeg);
    const auto rate = [&](const char* elements, int frames, int runs) {
      return time_line(options, {looped_file(file.path()), elements, frames}, runs).frames_a_second;
    };

    constexpr int kFrames = 15000, kStockFrames = 60;
    row.ours = rate(test::kMainJob, options.frames(kFrames), options.runs);
    require_correct(row, fault_in_main_job(options, jpeg));
    row.peer_name = kStockJobName;
    row.peer = rate(kStockJob, kStockFrames, 1);
    row.floor = rate("", options.frames(kFrames / 3), 1);
    if (standard) row.bar = 5000;
    bench.report(row);
  }
}

const Section kSection(90, looped_file_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
