#include "benchmarks/pipeline/cameras.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>
#include <future>
#include <thread>

#include "benchmarks/pipeline/built_plugin.hpp"
#include "tests/elements/pipeline.hpp"

namespace cudaimage::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::chrono::nanoseconds kFramePeriod{GST_SECOND / 30};
constexpr int kWarmUpFrames = 10;
constexpr int kCaptureBuffers = 4;  // a frame is overwritten if it waits for longer than these last

struct Schedule {
  std::shared_future<std::optional<Clock::time_point>> start;  // empty if the run is called off
  Clock::duration phase;
  int timed_frames;
  size_t first_picture;
  const Hardship& hardship;
};

// Like v4l2src, it sleeps on its own streaming thread until a frame is due.
class Camera {
 public:
  // Sends frame 0 at once, which allocates the pipeline's memory. The others follow from the start on.
  Camera(const char* elements, const std::vector<test::Bytes>& footage,
         const std::vector<test::Bytes>& results, Schedule schedule)
      : footage_(footage),
        results_(results),
        schedule_(std::move(schedule)),
        pipeline_(std::string("appsrc name=in caps=image/jpeg,framerate=30/1 is-live=") +
                  (schedule_.hardship.unaware_of_liveness ? "false ! " : "true ! ") + elements +
                  " ! fakesink name=out sync=false") {
    pipeline_.set("dec", "async-depth", std::to_string(schedule_.hardship.async_depth));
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
  }

  void wait_for_first_frame() const {
    for (const auto deadline = Clock::now() + std::chrono::seconds(20); !has_delivered_;) {
      if (!pipeline_.error().empty() || Clock::now() > deadline)
        throw std::runtime_error("a camera did not start: " + pipeline_.error());
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  // Waits for the end, and gives the delays of the timed frames that arrived.
  std::span<const double> finish() {
    if (const std::string error = pipeline_.run(); !error.empty())
      throw std::runtime_error("a camera failed: " + error);
    if (!all_right_) throw std::runtime_error("a camera changed a frame");
    return delays_us_;
  }

 private:
  Clock::time_point due(int frame) const {
    return *schedule_.start.get() + schedule_.phase + kFramePeriod * (frame - 1);
  }
  size_t picture_of(int frame) const { return (schedule_.first_picture + frame) % footage_.size(); }

  // Returns false at the end.
  bool wait_for_next_frame() {
    if (!schedule_.start.get()) return false;
    while (Clock::now() > due(next_ + kCaptureBuffers)) ++next_;
    std::this_thread::sleep_until(due(next_));
    const Clock::time_point stall_begin =
        *schedule_.start.get() + kFramePeriod * (schedule_.timed_frames / 2);
    if (due(next_) >= stall_begin) std::this_thread::sleep_until(stall_begin + schedule_.hardship.stall);
    return next_ <= kWarmUpFrames + schedule_.timed_frames;
  }

  void send(GstAppSrc* source) {
    if (next_ > 0 && !wait_for_next_frame()) return static_cast<void>(gst_app_src_end_of_stream(source));
    const test::Bytes& jpeg = footage_[picture_of(next_)];
    GstBuffer* buffer =
        gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, const_cast<uint8_t*>(jpeg.data()), jpeg.size(),
                                    0, jpeg.size(), nullptr, nullptr);
    buffer->pts = next_++ * kFramePeriod.count();
    gst_app_src_push_buffer(source, buffer);
  }

  void arrive(GstBuffer* buffer) {
    const auto frame = static_cast<int>(buffer->pts / kFramePeriod.count());
    if (frame > kWarmUpFrames) delays_us_.push_back(Microseconds(Clock::now() - due(frame)).count());
    const plugin::BufferMap map(buffer, GST_MAP_READ);
    all_right_ =
        all_right_ && (results_.empty() || std::ranges::equal(map.bytes(), results_[picture_of(frame)]));
    has_delivered_ = true;
  }

  const std::vector<test::Bytes>& footage_;
  const std::vector<test::Bytes>& results_;
  Schedule schedule_;
  int next_ = 0;
  std::vector<double> delays_us_;
  std::atomic<bool> has_delivered_ = false;
  bool all_right_ = true;
  test::Pipeline pipeline_;
};

// Every bus and buffer pool takes two.
void allow_many_file_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Cameras::Cameras(const Options& options, std::vector<test::Bytes> footage, CameraJob job)
    : on_cuda_(options.on_cuda()),
      elements_(job == CameraJob::MainJob ? test::kMainJob : test::kCameraLine),
      footage_(std::move(footage)) {
  use_built_plugin(options.backend);
  allow_many_file_descriptors();
  test::Pipeline pipeline(std::string("appsrc name=in caps=image/jpeg ! ") + elements_ +
                          " ! appsink name=out sync=false");
  for (size_t index = 0; index < footage_.size(); ++index)
    pipeline.push(test::to_buffer(footage_[index], static_cast<int>(index)));
  for (const test::SamplePtr& sample : pipeline.finish()) results_.push_back(test::to_bytes(sample));
  if (results_.size() != footage_.size())
    throw std::runtime_error("the main job failed: " + pipeline.error());
  if (job == CameraJob::CameraLine) results_.clear();
  context_.reset(gst_query_new_context("gst.cuda.context"));
  if (on_cuda_ && !gst_pad_query(pipeline.pad("median", "src"), context_.get()))
    throw std::runtime_error("the pipeline did not share its CUDA context");
}

CameraFigures Cameras::run(int count, Phases phases, int timed_frames, const Hardship& hardship) const {
  const auto free_megabytes = [this] { return on_cuda_ ? free_device_megabytes() : 0; };
  const double free_before = free_megabytes();

  const std::vector<test::Bytes> hard_footage{hardship.hard_file}, unchecked;
  std::optional<Camera> hard_camera;
  std::deque<Camera> cameras;
  std::promise<std::optional<Clock::time_point>> start_signal;
  const auto shared_start = start_signal.get_future().share();
  test::Random random(1);
  try {
    for (int index = 0; index < count; ++index) {
      const Clock::duration phase =
          phases == Phases::Even ? kFramePeriod * index / count : Clock::duration(random()) % kFramePeriod;
      cameras.emplace_back(elements_, footage_, results_,
                           Schedule{shared_start, phase, timed_frames, random(), hardship});
      cameras.back().wait_for_first_frame();
    }
    if (!hardship.hard_file.empty()) {
      hard_camera.emplace(elements_, hard_footage, unchecked,
                          Schedule{shared_start, {}, timed_frames, 0, hardship});
      hard_camera->wait_for_first_frame();
    }
  } catch (const std::exception&) {
    start_signal.set_value(std::nullopt);
    throw;
  }
  const Clock::time_point start = Clock::now() + kFramePeriod;
  start_signal.set_value(start);

  // Half a camera's slot early, so that the span holds exactly the timed frames.
  const Clock::time_point timed = start + kFramePeriod * kWarmUpFrames - kFramePeriod / (2 * count);
  const Microseconds length = kFramePeriod * timed_frames;
  std::this_thread::sleep_until(timed);
  const std::clock_t cpu_before = std::clock();
  std::this_thread::sleep_until(timed + length);
  const double cpu_us = 1e6 * static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  const double megabytes = free_before - free_megabytes();

  std::vector<double> delays;
  for (Camera& camera : cameras) std::ranges::copy(camera.finish(), std::back_inserter(delays));
  const int dropped = count * timed_frames - static_cast<int>(delays.size());
  delays.insert(delays.end(), dropped, length.count());
  std::ranges::sort(delays);
  return {dropped, delays[delays.size() * 99 / 100], delays.back(), megabytes / count,
          100 * cpu_us / length.count() / count};
}

}  // namespace cudaimage::bench
