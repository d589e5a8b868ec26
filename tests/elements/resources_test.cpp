// What pipelines take of the GPU, and of each other. Only the emulator can count that and hold kernels back.
#include <set>
#include <thread>

#include "tests/elements/cuda_context.hpp"
#include "tests/elements/decoding.hpp"
#include "tests/emulator/control.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

class Resources : public testing::Test {
 protected:
  void SetUp() override {
    if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  }
  void TearDown() override {
    if (emulated()) emulator::finish_slow_kernels();
  }

  static size_t held_bytes() { return emulator::counters().device_bytes + emulator::counters().pinned_bytes; }
};

TEST_F(Resources, PhotosOfEverNewSizesNeedNoNewMemory) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec async-depth=1 ! cudamedian ! cudadownscale width=16 height=16 fit=contain"
      " ! cudajpegenc async-depth=1 ! appsink name=out sync=false");
  int index = 0;
  const auto pass = [&](int width, int height) {
    pipeline.push(to_buffer(scene_jpeg(width, height, index), index), kJpegCaps);
    ++index;
    return pipeline.pull() != nullptr;
  };
  for (int step = 0; step < 8; ++step) ASSERT_TRUE(pass(80 - 3 * step, 40 + 3 * step));
  const size_t before = emulator::counters().allocations;
  for (int step = 0; step < 20; ++step) ASSERT_TRUE(pass(79 - step, 41 + step));
  EXPECT_EQ(emulator::counters().allocations, before);
}

TEST_F(Resources, NewSizesIntoCudaMemoryOfOneSizeCostTheSinkNothing) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! cudadownscale ! "
      "video/x-raw(memory:CUDAMemory),format=RGBP,width=16,height=16 ! fakesink name=sink");
  std::atomic<int> queries = 0;
  on_probe(pipeline.pad("sink", "sink"), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, [&](GstPadProbeInfo* info) {
    queries += (info->type & GST_PAD_PROBE_TYPE_PUSH) && GST_QUERY_TYPE(info->data) == GST_QUERY_ALLOCATION;
    return GST_PAD_PROBE_OK;
  });
  for (int index = 0; index < 12; ++index) {
    const ReferenceJpegSettings full_chroma{.sampling = {{{1, 1}, {1, 1}, {1, 1}}}};
    pipeline.push(to_buffer(scene_jpeg(40 + index, 50 - index, index,
                                       index % 3 ? full_chroma : ReferenceJpegSettings{}),
                            index),
                  kJpegCaps);
  }
  pipeline.finish();
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_LE(queries, 2);
}

TEST_F(Resources, WhatABurstTookIsGivenBack) {
  Pipeline pipeline(
      "appsrc name=in ! cudadownscale width=8 height=8 method=nearest ! appsink name=out sync=false");
  const Picture large(Format::RGBA, 4000, 4000);
  pipeline.push(to_buffer(large), raw_caps(Format::RGBA, 4000, 4000));
  ASSERT_TRUE(pipeline.pull());
  EXPECT_GT(held_bytes(), 64'000'000);
  EXPECT_TRUE(eventually([] { return held_bytes() < 4'000'000; })) << held_bytes();
}

TEST_F(Resources, SpareScanDataCostsOnlyItsOwnBytes) {
  const Bytes good = scene_jpeg(16, 16, 1);
  Pipeline pipeline(decoder_line());
  const size_t before = emulator::counters().device_bytes;
  const Bytes swollen = inserted(good, good.size() - 2, Bytes(size_t{8} << 20, 0x55));
  EXPECT_EQ(differs_from_libjpeg(feed_buffers(pipeline, {swollen}).at(0), good), "");
  EXPECT_LT(emulator::counters().device_bytes, before + 2 * swollen.size());
}

TEST_F(Resources, AChainOfFiltersTakesTheMemoryOfTwoFrames) {
  constexpr int kWidth = 256, kHeight = 128;
  Pipeline pipeline(
      "appsrc name=in ! cudamedian ! cudamedian ! cudamedian ! cudamedian ! cudamedian ! appsink name=out");
  const size_t before = emulator::counters().device_bytes;
  pipeline.push(to_buffer(Picture(Format::GRAY8, kWidth, kHeight)), raw_caps(Format::GRAY8, kWidth, kHeight));
  ASSERT_TRUE(pipeline.pull());
  EXPECT_LT(emulator::counters().device_bytes - before, 3 * kWidth * kHeight);
}

// Filters whose frames stay on the device, and are never read.
constexpr const char* kUnreadFrames =
    "appsrc name=in ! cudamedian name=slow ! identity drop-probability=1 ! cudamedian ! fakesink async=false";

TEST_F(Resources, ASlowFilterTakesOnlyAFewFramesAhead) {
  Pipeline pipeline(kUnreadFrames);
  emulator::begin_slow_kernels();
  for (int index = 0; index < 40; ++index)
    pipeline.push(to_buffer(Picture(Format::GRAY8, 8, 8), index), raw_caps(Format::GRAY8, 8, 8));
  EXPECT_TRUE(eventually([&] { return pipeline.stat("slow", "frames") > 1; }));
  std::this_thread::sleep_for(200ms);
  EXPECT_LE(pipeline.stat("slow", "frames"), 17);
  emulator::end_slow_kernels();
  emulator::finish_slow_kernels();
  EXPECT_TRUE(eventually([&] { return pipeline.stat("slow", "frames") == 40; }));
}

TEST_F(Resources, PipelinesStartAndStopBesideASlowFrame) {
  Pipeline slow(kUnreadFrames);
  emulator::begin_slow_kernels();
  slow.push(to_buffer(Picture(Format::GRAY8, 8, 8)), raw_caps(Format::GRAY8, 8, 8));
  EXPECT_TRUE(eventually([&] { return slow.stat("slow", "frames") == 1; }));
  emulator::end_slow_kernels();
  const size_t before = emulator::counters().device_waits;
  for (int round = 0; round < 3; ++round) {
    Pipeline other(std::string("appsrc name=in ! ") + kMainJob + " ! appsink name=out sync=false");
    EXPECT_EQ(feed_buffers(other, {scene_jpeg(48, 32, round)}).size(), 1);
  }
  EXPECT_EQ(emulator::counters().device_waits, before);
  emulator::finish_slow_kernels();
}

constexpr const char* kIntoCudaMemory =
    "appsrc name=in ! cudajpegdec name=dec async-depth=1 ! cudamedian ! video/x-raw(memory:CUDAMemory)"
    " ! appsink name=out sync=false enable-last-sample=false";

void occupy_default_stream_of(Pipeline& pipeline) {
  const auto context = context_of(pipeline.play(), "dec");
  gst_cuda_context_push(context.get());
  emulator::occupy_default_stream();
  gst_cuda_context_pop(nullptr);
}

// Sends one frame, lets go of it, and says which memory it had. Null if it does not come in time.
const GstMemory* memory_of_next_frame(Pipeline& pipeline, int index, GstClockTime patience) {
  pipeline.push(to_buffer(scene_jpeg(16, 16, 1), index), kJpegCaps);
  const SamplePtr sample(gst_app_sink_try_pull_sample(GST_APP_SINK(pipeline.element("out")), patience));
  return sample ? gst_buffer_peek_memory(gst_sample_get_buffer(sample.get()), 0) : nullptr;
}

TEST_F(Resources, SmallFramesOfCudaMemoryGoRoundInAFewBlocks) {
  Pipeline pipeline(kIntoCudaMemory);
  std::set<const GstMemory*> used;
  for (int index = 0; index < 60; ++index)
    used.insert(memory_of_next_frame(pipeline, index, 30 * GST_SECOND));
  EXPECT_FALSE(used.contains(nullptr));
  EXPECT_LE(used.size(), 24);
}

TEST_F(Resources, CudaMemoryThatAnotherElementMayStillReadIsNotWritten) {
  constexpr int kWithoutAWait = 16, kMostFrames = 100;
  Pipeline pipeline(kIntoCudaMemory);
  occupy_default_stream_of(pipeline);
  std::set<const GstMemory*> used;
  int index = 0;
  for (; index < kMostFrames; ++index) {
    const GstMemory* memory =
        memory_of_next_frame(pipeline, index, index < kWithoutAWait ? 30 * GST_SECOND : GST_SECOND / 2);
    if (!memory) break;
    EXPECT_TRUE(used.insert(memory).second) << index;
  }
  emulator::finish_slow_kernels();
  EXPECT_GE(index, kWithoutAWait);
  EXPECT_EQ(pipeline.finish().size(), 1);
}

TEST_F(Resources, CudaMemoryLeavesWithoutAWaitForTheDefaultStream) {
  const Bytes file = scene_jpeg(48, 32, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec name=dec ! cudamedian ! video/x-raw(memory:CUDAMemory) ! appsink "
      "name=out sync=false");
  occupy_default_stream_of(pipeline);
  EXPECT_EQ(feed_buffers(pipeline, {file, file, file}).size(), 3);
  emulator::finish_slow_kernels();
}

}  // namespace
}  // namespace cudaimage::test
