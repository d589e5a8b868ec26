// Whole jobs on folders of photos.
#include "benchmarks/pipeline/composed_job.hpp"
#include "benchmarks/pipeline/launch.hpp"
#include "tests/elements/pipeline.hpp"

namespace cudaimage::bench {
namespace {

constexpr const char* kThumbnails =
    "cudajpegdec auto-orient=true ! cudadownscale width=512 height=512 fit=contain ! cudajpegenc";

LineSpeed time_set(const Options& options, const char* set, const std::string& elements, int frames,
                   int copies = 1) {
  return time_line(options, {looped_photo_set(options, set), elements, options.frames(frames), copies},
                   options.runs);
}

void small_photo_rows(Bench& bench) {
  const std::string to_224 = std::string("cudajpegdec ! cudadownscale ! 'video/x-raw") +
                             (bench.options().on_cuda() ? "(memory:CUDAMemory)" : "") +
                             ",format=RGBP,width=224,height=224'";
  const auto add = [&](const std::string& pipelines, int frames, int copies, double bar) {
    Row row{.name = "Small photos to 224x224, " + pipelines, .unit = Unit::PerSecond, .bar = bar};
    if (!bench.wants_with_sets(row.name)) return;
    row.ours = time_set(bench.options(), "small", to_224, frames, copies).frames_a_second;
    bench.report(row);
  };
  add("one pipeline", 8192, 1, 5000);
  add("eight pipelines", 4096, 8, 25000);
}

void tensor_rows(Bench& bench) {
  constexpr int kFrames = 256 * 256;
  const Options& options = bench.options();
  Row row{.name = "Small photos to tensors", .unit = Unit::PerSecond, .bar = 30000};
  if (!bench.wants_with_sets(row.name)) return;
  Line line{looped_photo_set(options, "small"), "cudatensor resize-short=256 type=float16 batch=256",
            round_up(options.frames(kFrames), 512)};
  line.frames_a_buffer = 256;
  row.ours = time_line(options, line, options.runs).frames_a_second;
  row.floor = time_set(options, "small", "", kFrames / 2).frames_a_second;
  bench.report(row);
}

void large_photo_rows(Bench& bench) {
  constexpr int kFrames = 1024;
  const auto add = [&](const std::string& name, const char* elements, int copies, std::optional<double> bar) {
    Row row{.name = "Large photos" + name, .unit = Unit::PerSecond, .bar = bar};
    if (!bench.wants_with_sets(row.name)) return std::optional<double>();
    row.ours = time_set(bench.options(), "large", elements, kFrames, copies).frames_a_second;
    bench.report(row);
    return std::optional(row.ours);
  };
  const std::optional<double> source = add(", the source alone", "", 1, {});
  add(" to thumbnails, one pipeline", kThumbnails, 1, source ? std::optional(0.85 * *source) : std::nullopt);
  add(" to thumbnails, eight pipelines", kThumbnails, 8, 4000);
}

void progressive_photo_rows(Bench& bench) {
  Row row{.name = "Progressive photos to thumbnails, eight pipelines", .unit = Unit::PerSecond, .bar = 2000};
  if (!bench.wants_with_sets(row.name)) return;
  row.ours = time_set(bench.options(), "progressive", kThumbnails, 384, 8).frames_a_second;
  bench.report(row);
}

// The crop is off the 16-byte grid, the mask is on the full picture, and the bitrate lowers the quality.
void add_controlled_job(Bench& bench, int frames, double main_job_rate) {
  constexpr const char* kControlledJob =
      "cudajpegdec ! cudamedian ! cudabilateral ! cudamask regions=0.1,0.1,0.25,0.25"
      " ! cudadownscale factor=2 crop-left=40 crop-right=40 crop-top=20 crop-bottom=20 video-direction=90r"
      " ! cudajpegenc bitrate=8000";
  bench.report({.name = "Main job on the clip with a crop, turn, mask and bitrate",
                .unit = Unit::PerSecond,
                .ours = time_set(bench.options(), "clip", kControlledJob, frames).frames_a_second,
                .bar = 0.8 * main_job_rate});
}

void clip_rows(Bench& bench) {
  constexpr int kFrames = 20000;
  const Options& options = bench.options();
  Row row{.name = "Main job on the clip", .unit = Unit::PerSecond, .bar = 12500};
  if (!bench.wants_with_sets(row.name)) return;
  const std::vector<test::Bytes> clip = bench.photo_set("clip");
  const LineSpeed speed = time_set(options, "clip", test::kMainJob, kFrames);
  require_correct(row, fault_in_main_job(options, clip[0]));
  bench.report({.name = row.name + ": host CPU time a frame", .ours = speed.cpu_us_a_frame, .bar = 180});

  add_controlled_job(bench, kFrames, speed.frames_a_second);

  row.ours = speed.frames_a_second;
  row.floor = time_line(options, {looped_photo_set(options, "clip"), "", options.frames(kFrames / 4)}, 1)
                  .frames_a_second;
  try {
    if (options.on_cuda()) add_composed_job(row, clip);
  } catch (const std::exception&) {
    bench.report(row);  // our figure stands without the peer's
    throw;
  }
  bench.report(row);
}

void small_file_rows(Bench& bench) {
  const std::string name = "Decode and encode the clip";
  if (!bench.wants_with_sets(name)) return;
  const auto rate = [&](const std::string& properties) {
    return time_set(bench.options(), "clip", "cudajpegdec ! cudajpegenc " + properties, 6000).frames_a_second;
  };
  const double plain = rate("");
  bench.report({.name = name, .unit = Unit::PerSecond, .ours = plain});
  for (const auto& [properties, share] : {std::pair{"progressive=true", 0.25},
                                          {"tune=perceptual", 0.4},
                                          {"tune=perceptual progressive=true", 0.15}}) {
    bench.report({.name = name + ", " + properties,
                  .unit = Unit::PerSecond,
                  .ours = rate(properties),
                  .bar = share * plain});
  }
}

// Both lines end in an element of ours that passes frames on, so that neither downloads them.
void motion_rows(Bench& bench) {
  const std::string name = "Decode the clip";
  if (!bench.wants_with_sets(name)) return;
  const auto rate = [&](const std::string& elements) {
    return time_set(bench.options(), "clip", elements + " ! cudamask", 20000).frames_a_second;
  };
  const double plain = rate("cudajpegdec");
  bench.report({.name = name, .unit = Unit::PerSecond, .ours = plain});
  bench.report({.name = name + " with cudamotion",
                .unit = Unit::PerSecond,
                .ours = rate("cudajpegdec ! cudamotion"),
                .bar = 0.7 * plain});
}

void camera_line_rows(Bench& bench) {
  constexpr int kFrames = 12000;
  Row row{.name = "Camera line on the clip", .unit = Unit::PerSecond, .bar = 10000};
  if (!bench.wants_with_sets(row.name)) return;
  const LineSpeed speed = time_set(bench.options(), "clip", test::kCameraLine, kFrames);
  row.ours = speed.frames_a_second;
  bench.report(row);
  bench.report({.name = row.name + ": host CPU time a frame", .ours = speed.cpu_us_a_frame});
}

const Section kSmall(93, small_photo_rows, Section::Runs::OnEitherBackend);
const Section kTensors(93, tensor_rows, Section::Runs::OnEitherBackend);
const Section kLarge(94, large_photo_rows, Section::Runs::OnEitherBackend);
const Section kProgressive(94, progressive_photo_rows, Section::Runs::OnEitherBackend);
const Section kClip(95, clip_rows, Section::Runs::OnEitherBackend);
const Section kSmallFiles(95, small_file_rows, Section::Runs::OnEitherBackend);
const Section kMotion(95, motion_rows, Section::Runs::OnEitherBackend);
const Section kCameraLine(96, camera_line_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
