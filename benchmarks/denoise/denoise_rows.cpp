// The adaptive filters: what they gain on a photograph with known noise, and how long they take.
#include <deque>

#include "benchmarks/bench.hpp"
#include "kernels/denoise/denoise.hpp"
#include "kernels/median/median.hpp"
#include "tests/support/noisy_clip.hpp"
#include "tests/support/reference_jpeg.hpp"
#include "tests/support/reference_median.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::bench {
namespace {

using test::Picture;

struct Setting {
  const char* name;
  int history, pan;  // in pixels a frame
};

constexpr Setting kSettings[] = {
    {"strength=auto", 0, 0}, {"history=8, still camera", 8, 0}, {"history=8, panning", 8, 3}};
constexpr MedianSettings kSpecks{.replace = Replace::Specks};

DenoiseSettings settings_for(const Setting& setting) { return {{}, Strength::Auto, setting.history}; }

Picture cut_from(const Picture& photo, const Rectangle& area) {
  return test::painted(photo.view().format, area.width, area.height, [&](int component, int x, int y) {
    const ComponentInfo& part = photo.view().info().components[component];
    return test::sample(photo.view(), component, x + (area.x >> part.shift_x), y + (area.y >> part.shift_y));
  });
}

// Over the last frames of a short clip, which is coded as JPEG after the noise is added.
void add_gain(Bench& bench, std::optional<Picture>& scene, const Setting& setting, int sigma) {
  constexpr int kFrames = 24, kScored = 8;
  Row row{"denoise gain at sigma " + std::to_string(sigma) + ", " + setting.name, Unit::Decibels};
  if (!bench.wants(row.name)) return;
  if (!scene)
    scene = test::reference_scale(bench.photo(FrameSize::P2160, Format::GRAY8).view(), Format::GRAY8, 1920,
                                  1080, ScaleMethod::Area);
  Workspace workspace(bench.options().on_cuda() ? Backend::Cuda : Backend::Cpu);
  DenoiseFilter denoiser;
  test::Random random(sigma);
  double before = 0, after = 0;
  for (int frame = setting.history > 0 ? 0 : kFrames - kScored; frame < kFrames; ++frame) {
    const Picture clean = cut_from(*scene, {600 + setting.pan * frame, 400, 640, 360});
    const Picture noisy = test::reference_decode(
        test::reference_encode(test::with_noise(clean, random, sigma).view()), Format::GRAY8);
    test::BackendPicture picture(noisy, workspace.stream());
    const test::BackendPicture between(noisy, workspace.stream());
    median(picture.view(), between.view(), kSpecks, workspace);
    denoiser.run(between.view(), picture.view(), settings_for(setting), workspace);
    const Picture& output = picture.download();
    if (frame < kFrames - kScored) continue;
    before += test::mean_squared_error(noisy, clean);
    after += test::mean_squared_error(output, clean);
  }
  row.ours = 10 * std::log10(before / after);
  bench.report(row);
}

// The camera swings to and fro, so that a few frames make an endless clip.
void add_time(Bench& bench, const Setting& setting) {
  constexpr int kFrames = 4, kSigma = 10;
  Row row{std::string("denoise 1080p I420, ") + setting.name};
  if (!bench.wants(row.name)) return;
  Workspace workspace(Backend::Cuda);
  test::Random random(1);
  std::vector<Picture> clean;
  std::deque<test::BackendPicture> noisy;
  for (int frame = 0; frame < kFrames; ++frame) {
    const int left = 2 * setting.pan * std::min(frame, kFrames - frame);
    clean.push_back(cut_from(bench.photo(FrameSize::P2160, Format::I420), {960 + left, 540, 1920, 1080}));
    const Picture tidy(Format::I420, 1920, 1080);
    copy_on_host(tidy.view(), test::with_noise(clean.back(), random, kSigma).view());
    noisy.emplace_back(tidy, workspace.stream());
  }
  test::BackendPicture result(clean[0], workspace.stream());
  DenoiseFilter denoiser;
  int last = 0;
  row.ours = device_us(workspace.stream(), [&](int call) {
    denoiser.run(noisy[last = call % kFrames].view(), result.view(), settings_for(setting), workspace);
  });
  const bool gains = test::gain_db(result.download(), noisy[last].download(), clean[last]) > 1;
  require_correct(row, gains ? "" : "the noise has stayed");
  bench.report(row);
}

void add_specks(Bench& bench) {
  Row row{"denoise 1080p I420, median replace=specks"};
  if (!bench.wants(row.name)) return;
  Workspace workspace(Backend::Cuda);
  const Picture& input = bench.photo(FrameSize::P1080, Format::I420);
  const Picture output =
      time_filter(row, workspace.stream(), input, input.layout(),
                  [&](const ImageView& from, const ImageView& to) { median(from, to, kSpecks, workspace); });
  require_correct(
      row, test::difference(output.view(),
                            test::replaced_where_due(input, test::naive_median(input), kSpecks).view()));
  bench.report(row);
}

void time_rows(Bench& bench) {
  add_specks(bench);
  for (const Setting& setting : kSettings) add_time(bench, setting);
}

// The 1080p photograph is a JPEG file itself, and coding it again would round most faint noise away.
void gain_rows(Bench& bench) {
  std::optional<Picture> scene;
  for (const Setting& setting : kSettings) {
    for (const int sigma : {2, 5, 10, 20}) add_gain(bench, scene, setting, sigma);
  }
}

const Section kTimes(45, time_rows);
const Section kGains(46, gain_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
