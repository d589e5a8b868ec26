// Long runs. scripts/endurance runs them in full; the suite runs a small share.
#include <gtest/gtest.h>
#include <malloc.h>

#include <deque>
#include <future>
#include <thread>

#include "plugin/gst/cuda_library.hpp"
#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

const std::string kLine =
    std::string("appsrc name=in block=true max-bytes=4000000 caps=image/jpeg,framerate=25/1 ! ") + kMainJob +
    " ! appsink name=out sync=false max-buffers=64";

struct MemoryUse {
  double host_megabytes, device_megabytes;

  void print(const std::string& when) const {
    std::printf("%s: %.0f MB on the host, %.0f MB on the device\n", when.c_str(), host_megabytes,
                device_megabytes);
  }

  static MemoryUse now() {
    malloc_trim(0);
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    size_t free = 0, total = 0;
    if (on_gpu()) cudaMemGetInfo(&free, &total);
    return {static_cast<double>(pages) * getpagesize() / 1e6, static_cast<double>(total - free) / 1e6};
  }
};

// Pools and streams come and go with the load, so the allowance is a few frames, not nothing.
void expect_flat(const MemoryUse& early, const MemoryUse& late) {
  constexpr double kAllowanceMegabytes = 64;
  early.print("early");
  late.print("late");
  EXPECT_LT(late.host_megabytes, early.host_megabytes + kAllowanceMegabytes);
  EXPECT_LT(late.device_megabytes, early.device_megabytes + kAllowanceMegabytes);
}

// The pool keeps what earlier tests took for a few seconds, and would serve a frame from it on a full device.
void wait_until_memory_is_given_back() {
  constexpr std::chrono::seconds kLongerThanPoolsKeep{5};
  double before = 0;
  do {
    before = MemoryUse::now().device_megabytes;
    std::this_thread::sleep_for(kLongerThanPoolsKeep);
  } while (MemoryUse::now().device_megabytes < before);
}

// Takes all device memory. It does so in the pipeline's own context, where the driver keeps freed memory that
// no other context can have.
class Ballast {
 public:
  explicit Ballast(const Pipeline& pipeline) {
    const plugin::MiniPtr<GstContext> given(gst_element_get_context(pipeline.get(), GST_CUDA_CONTEXT_TYPE));
    gst_structure_get(gst_context_get_structure(given.get()), GST_CUDA_CONTEXT_TYPE, GST_TYPE_CUDA_CONTEXT,
                      &context_, nullptr);
    gst_cuda_context_push(context_);
    for (size_t size = size_t{1} << 34; size >= size_t{1} << 21;) {
      try {
        blocks_.emplace_back(Memory::Device, size);
      } catch (const std::runtime_error&) {
        size /= 2;
      }
    }
  }
  Ballast(const Ballast&) = delete;
  Ballast& operator=(const Ballast&) = delete;
  ~Ballast() {
    blocks_.clear();
    gst_cuda_context_pop(nullptr);
    gst_object_unref(context_);
  }

 private:
  GstCudaContext* context_ = nullptr;
  std::deque<Buffer> blocks_;
};

// A camera that changes its size now and then, and now and then sends a bad frame.
class Endurance : public testing::Test {
 protected:
  static constexpr int kSizes = 4, kScenes = 3;
  static constexpr int kDamageEvery = 101, kHeadlessEvery = 997;

  static void SetUpTestSuite() {
    const int shrink = on_gpu() ? 1 : 8;
    for (const auto& [width, height] : {std::pair(1920, 1080), {640, 480}, {1279, 721}, {800, 600}}) {
      for (int scene = 0; scene < kScenes; ++scene) {
        files().push_back(scene_jpeg(width / shrink, height / shrink, scene,
                                     {.quality = 60, .restart_interval = width == 640 ? 40 : 0}));
        Pipeline alone(kLine);
        results().push_back(to_bytes(feed_buffers(alone, {files().back()}).at(0)));
      }
    }
  }
  static std::vector<Bytes>& files() {
    static std::vector<Bytes> all;
    return all;
  }
  static std::vector<Bytes>& results() {
    static std::vector<Bytes> all;
    return all;
  }

  struct Stream {
    int frames, frames_a_size;

    int file(int index) const { return index / frames_a_size % kSizes * kScenes + index % kScenes; }
    static bool headless(int index) { return index % kHeadlessEvery == kHeadlessEvery - 1; }
    static bool damaged(int index) { return index % kDamageEvery == kDamageEvery - 1; }
  };

  static void send(Pipeline& pipeline, const Stream& stream) {
    for (int index = 0; index < stream.frames; ++index) {
      std::span<const uint8_t> bytes = files()[stream.file(index)];
      if (Stream::damaged(index)) bytes = bytes.first(bytes.size() * 9 / 10);
      if (Stream::headless(index)) bytes = bytes.subspan(100);
      pipeline.push(to_buffer(bytes, index));
    }
  }

  // Empty if every frame came out in order, the good ones with the bytes that they have on their own.
  static std::string run(Pipeline& pipeline, const Stream& stream,
                         const std::function<void(int)>& at_frame = {}) {
    pipeline.play();
    const auto sender = std::async(std::launch::async, [&] { send(pipeline, stream); });
    std::string fault;
    for (int index = 0; index < stream.frames && fault.empty(); ++index) {
      if (at_frame) at_frame(index);
      if (Stream::headless(index)) continue;
      const SamplePtr frame = pipeline.pull();
      if (!frame || time_of(frame) != index * kFrameTime) {
        fault = "frame " + std::to_string(index) + " is missing " + pipeline.error();
      } else if (!Stream::damaged(index) && to_bytes(frame) != results()[stream.file(index)]) {
        fault = "frame " + std::to_string(index) + " has other bytes";
      }
    }
    if (!fault.empty()) gst_element_set_state(pipeline.get(), GST_STATE_NULL);  // frees the sender
    sender.wait();
    return fault;
  }
};

TEST_F(Endurance, AMillionFrames) {
  const int frames = rounds(1'000'000);
  const Stream stream{frames, std::max(1, frames / 1000)};
  Pipeline pipeline(kLine);
  MemoryUse early{}, late{};
  EXPECT_EQ(run(pipeline, stream,
                [&](int index) {
                  if (index % 1000 == 0) pipeline.forget_messages();
                  if (index % (frames / 10) == 0) MemoryUse::now().print("frame " + std::to_string(index));
                  // Both at the same size, in mid-stream.
                  if (index == 100 * stream.frames_a_size + stream.frames_a_size / 2)
                    early = MemoryUse::now();
                  if (index == 996 * stream.frames_a_size + stream.frames_a_size / 2) late = MemoryUse::now();
                }),
            "");
  EXPECT_EQ(pipeline.finish().size(), 0);
  EXPECT_EQ(pipeline.stat("dec", "dropped"), frames / kHeadlessEvery);
  EXPECT_EQ(pipeline.stat("dec", "damaged"),
            frames / kDamageEvery - frames / (kDamageEvery * kHeadlessEvery));
  expect_flat(early, late);
}

TEST_F(Endurance, TwoHundredStartsAndStops) {
  Pipeline keeps_the_context(kLine);
  keeps_the_context.play();
  const int cycles = std::max(rounds(200), 20);
  MemoryUse early{};
  for (int cycle = 0; cycle < cycles; ++cycle) {
    if (cycle == cycles / 10) early = MemoryUse::now();
    Pipeline pipeline(kLine);
    ASSERT_EQ(run(pipeline, {6, 3}), "");
    send(pipeline, {4, 4});  // in flight when it stops
  }
  expect_flat(early, MemoryUse::now());
}

TEST_F(Endurance, SixteenPipelinesAtOnce) {
  std::vector<std::future<std::string>> faults(16);
  for (int index = 0; index < std::ssize(faults); ++index) {
    faults[index] = std::async(std::launch::async, [index] {
      Pipeline pipeline(kLine);
      const int frames = std::max(rounds(2000), 40);
      return run(pipeline, {frames, frames / 8 + index});
    });
  }
  for (std::future<std::string>& fault : faults) EXPECT_EQ(fault.get(), "");
}

TEST_F(Endurance, FullDeviceMemoryIsAnErrorAndTheProcessLives) {
  if (!on_gpu()) GTEST_SKIP() << "needs a GPU";
  wait_until_memory_is_given_back();
  Pipeline bystander(kLine), starved(kLine);
  bystander.play();
  starved.play();
  {
    const Bytes large = scene_jpeg(4096, 3072, 1);
    const Ballast ballast(starved);
    EXPECT_EQ(feed_buffers(starved, {large}).size(), 0);
    EXPECT_NE(starved.run().find("failed: out of memory"), std::string::npos) << starved.error();
  }
  EXPECT_EQ(run(bystander, {12, 3}), "");
}

}  // namespace
}  // namespace cudaimage::test
