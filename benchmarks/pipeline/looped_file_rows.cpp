// The main job on one file that repeats.
#include "benchmarks/pipeline/launch.hpp"
#include "benchmarks/pipeline/scratch_file.hpp"
#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_jpeg.hpp"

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

// Launches bind it, not pixels.
void small_frames_row(Bench& bench) {
  Row row{"Main job in 16 pipelines, 640x480", Unit::PerSecond};
  if (!bench.wants(row.name)) return;
  const Options& options = bench.options();
  const ScratchFile file("frame.jpg");
  test::write_file(file.path(), test::reference_encode(
                                    bench.photo(FrameSize::P720, Format::RGB).view().crop({0, 0, 640, 480})));
  row.ours =
      time_line(options, {looped_file(file.path()), test::kMainJob, options.frames(4000), 16}, options.runs)
          .frames_a_second;
  bench.report(row);
}

// It gives 4 kB at a time.
void plain_file_row(Bench& bench) {
  Row row{"Main job behind a plain filesrc, 1080p", Unit::PerSecond};
  if (!bench.wants(row.name)) return;
  const Options& options = bench.options();
  const ScratchFile file("clip.mjpeg");
  const test::Bytes frame = bench.photo_jpeg(bench.photo_names()[0], FrameSize::P1080);
  Line line{.source = plain_file(file.path()),
            .elements = test::kMainJob,
            .frames = options.frames(1500),
            .source_ends = true};
  test::Bytes clip;
  for (int count = 0; count < line.frames; ++count) clip.insert(clip.end(), frame.begin(), frame.end());
  test::write_file(file.path(), clip);
  row.ours = time_line(options, line, options.runs).frames_a_second;
  line.elements.clear();
  row.floor = time_line(options, line, 1).frames_a_second;
  bench.report(row);
}

const Section kLooped(90, looped_file_rows, Section::Runs::OnEitherBackend);
const Section kSmallFrames(90, small_frames_row, Section::Runs::OnEitherBackend);
const Section kPlainFile(90, plain_file_row, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
