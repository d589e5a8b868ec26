// Live 1080p30 cameras in one process, each running the main job.
#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>
#include <future>
#include <thread>

#include "benchmarks/bench.hpp"
#include "benchmarks/pipeline/built_plugin.hpp"
#include "tests/elements/pipeline.hpp"

namespace cudaimage::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kFramePeriod{GST_SECOND / 30};
constexpr int kWarmUpFrames = 10, kTimedFrames = 90;

// Like v4l2src, it sleeps on its own streaming thread until a frame is due.
class Camera {
 public:
  // Sends one frame at once, which allocates the pipeline's memory. The others follow from `start` on.
  Camera(const test::Bytes& jpeg, std::shared_future<Clock::time_point> start, Clock::duration phase)
      : jpeg_(jpeg), start_(std::move(start)), phase_(phase) {
    gst_pad_add_probe(
        pipeline_.pad("out", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo* info, gpointer self) {
          static_cast<Camera*>(self)->arrive(GST_PAD_PROBE_INFO_BUFFER(info));
          return GST_PAD_PROBE_OK;
        },
        this, nullptr);
    GstAppSrcCallbacks callbacks{};
    callbacks.need_data = [](GstAppSrc* source, guint, gpointer self) {
      static_cast<Camera*>(self)->send(source);
    };
    gst_app_src_set_callbacks(GST_APP_SRC(pipeline_.element("in")), &callbacks, this, nullptr);
    pipeline_.play();
    while (arrived_ == 0 && pipeline_.error().empty())
      std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

  // Waits for the end, and gives the delays of the timed frames in microseconds.
  std::span<const double> finish() {
    const std::string error = pipeline_.run();
    if (arrived_ != kFrames || !all_equal_)
      throw std::runtime_error("a camera lost or changed a frame: " + error);
    return std::span(delays_us_).last(kTimedFrames);
  }

 private:
  // A delay counts from when the frame was due, so a late wake-up counts against us.
  void send(GstAppSrc* source) {
    if (sent_ > 0) {
      const Clock::time_point due = start_.get() + phase_ + kFramePeriod * static_cast<int>(sent_ - 1);
      std::this_thread::sleep_until(due);
      if (sent_ == kFrames) return static_cast<void>(gst_app_src_end_of_stream(source));
      due_.at(sent_) = due;
    }
    GstBuffer* buffer =
        gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, const_cast<uint8_t*>(jpeg_.data()),
                                    jpeg_.size(), 0, jpeg_.size(), nullptr, nullptr);
    buffer->pts = sent_++ * kFramePeriod.count();
    gst_app_src_push_buffer(source, buffer);
  }

  void arrive(GstBuffer* buffer) {
    delays_us_.at(arrived_) =
        std::chrono::duration<double, std::micro>(Clock::now() - due_.at(arrived_)).count();
    const plugin::BufferMap map(buffer, GST_MAP_READ);
    if (first_.empty()) first_.assign(map.bytes().begin(), map.bytes().end());
    all_equal_ = all_equal_ && std::ranges::equal(map.bytes(), first_);
    ++arrived_;
  }

  static constexpr size_t kFrames = 1 + kWarmUpFrames + kTimedFrames;
  const test::Bytes& jpeg_;
  std::shared_future<Clock::time_point> start_;
  Clock::duration phase_;
  std::array<Clock::time_point, kFrames> due_{};
  std::array<double, kFrames> delays_us_{};
  size_t sent_ = 0;
  std::atomic<size_t> arrived_ = 0;
  test::Bytes first_;
  bool all_equal_ = true;
  test::Pipeline pipeline_{std::string("appsrc name=in is-live=true caps=image/jpeg,framerate=30/1 ! ") +
                           test::kMainJob + " ! fakesink name=out sync=false"};
};

struct Measurement {
  double delay_us;  // the 99th percentile
  double megabytes_each;
  double percent_of_a_core_each;
};

// The cameras' phases are spread evenly over a frame period.
Measurement run_cameras(int count, const test::Bytes& jpeg) {
  test::Pipeline loads_the_kernels(std::string("appsrc name=in caps=image/jpeg ! ") + test::kMainJob +
                                   " ! fakesink");
  loads_the_kernels.push(test::to_buffer(jpeg, 0));
  loads_the_kernels.finish();
  const double free_before = free_device_megabytes();

  std::deque<Camera> cameras;
  std::promise<Clock::time_point> start_signal;
  const std::shared_future<Clock::time_point> shared_start = start_signal.get_future();
  for (int index = 0; index < count; ++index)
    cameras.emplace_back(jpeg, shared_start, kFramePeriod * index / count);
  const Clock::time_point start = Clock::now() + kFramePeriod;
  start_signal.set_value(start);

  // Half a camera's slot early, so that the span holds exactly the timed frames.
  const Clock::time_point timed = start + kFramePeriod * kWarmUpFrames - kFramePeriod / (2 * count);
  std::this_thread::sleep_until(timed);
  const std::clock_t cpu_before = std::clock();
  std::this_thread::sleep_until(timed + kFramePeriod * kTimedFrames);
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  const double megabytes = free_before - free_device_megabytes();

  std::vector<double> delays;
  for (Camera& camera : cameras) std::ranges::copy(camera.finish(), std::back_inserter(delays));
  std::ranges::sort(delays);
  const double seconds = std::chrono::duration<double>(kFramePeriod * kTimedFrames).count();
  return {delays[delays.size() * 99 / 100], megabytes / count, 100 * cpu_seconds / seconds / count};
}

// One camera's run holds few frames, so a moment's load on the host would decide its figures.
Measurement median_of_runs(int count, const test::Bytes& jpeg) {
  const int runs = count == 1 ? 5 : 1;
  std::vector<double> delays, megabytes, percents;
  for (int run = 0; run < runs; ++run) {
    const Measurement measured = run_cameras(count, jpeg);
    delays.push_back(measured.delay_us);
    megabytes.push_back(measured.megabytes_each);
    percents.push_back(measured.percent_of_a_core_each);
  }
  return {median_of(delays), median_of(megabytes), median_of(percents)};
}

void camera_rows(Bench& bench) {
  use_built_plugin();
  setenv("GST_CUDAIMAGE_BACKEND", "cuda", 1);
  constexpr int kBarCameras = 64;
  const test::Bytes jpeg = bench.photo_jpeg(bench.photo_names()[0], FrameSize::P1080);
  for (const int count : {1, kBarCameras, 250}) {
    const std::string name = "Live 1080p30 cameras, " + std::to_string(count);
    if (!bench.wants(name)) continue;
    const Measurement measured = median_of_runs(count, jpeg);
    const auto bar = [&](bool applies, double value) {
      return applies ? std::optional(value) : std::nullopt;
    };
    bench.report({.name = name + ": 99% of frames within",
                  .ours = measured.delay_us,
                  .bar = bar(count == kBarCameras, 5000)});
    bench.report({.name = name + ": device memory each",
                  .unit = Unit::Megabytes,
                  .ours = measured.megabytes_each,
                  .bar = bar(count == kBarCameras, 100)});
    bench.report({.name = name + ": share of a core each",
                  .unit = Unit::Percent,
                  .ours = measured.percent_of_a_core_each,
                  .bar = bar(count == 1, 3)});
  }
}

const Section kSection(91, camera_rows);

}  // namespace
}  // namespace cudaimage::bench
