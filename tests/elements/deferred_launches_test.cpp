// Launches that one element leaves for the next to start.
#include "tests/elements/decoding.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

void push_frames(Pipeline& pipeline, int count) {
  for (int index = 0; index < count; ++index)
    pipeline.push(to_buffer(noise_picture(Format::GRAY8, 32, 32, index), index),
                  raw_caps(Format::GRAY8, 32, 32));
}

// How many kernels had started as each of two frames left the element `last`. A probe drops them there.
std::vector<size_t> launches_at_last(const std::string& elements) {
  Pipeline pipeline("appsrc name=in ! " + elements + " ! fakesink");
  const size_t before = emulator::counters().launches;
  std::vector<size_t> launches;
  std::atomic<bool> saw_both = false;
  on_probe(pipeline.pad("last", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo*) {
    launches.push_back(emulator::counters().launches - before);
    saw_both = launches.size() == 2;
    return GST_PAD_PROBE_DROP;
  });
  push_frames(pipeline, 2);
  EXPECT_TRUE(eventually([&] { return saw_both.load(); })) << pipeline.error();
  return launches;
}

TEST(DeferredLaunches, OnlyAnElementThatGoesOnAtOnceIsWaitedFor) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const std::vector<size_t> at_once{1, 2}, with_the_next_frame{0, 1};
  EXPECT_EQ(launches_at_last("cudamedian name=last ! cudamedian"), with_the_next_frame);
  EXPECT_EQ(launches_at_last("cudamedian name=last ! cudajpegenc"), with_the_next_frame);
  EXPECT_EQ(launches_at_last("cudamedian name=last ! queue ! cudamedian"), at_once);
  EXPECT_EQ(launches_at_last("cudamedian ! cudamask name=last ! queue ! cudamedian"), at_once);
  EXPECT_EQ(launches_at_last("cudamedian name=last ! cudatensor"), at_once);
  EXPECT_EQ(launches_at_last("cudamedian name=last ! cudajointbilateral"), at_once);
}

TEST(DeferredLaunches, AFullEncoderDoesNotHoldUpTheFilters) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  Pipeline pipeline("appsrc name=in ! cudamedian ! cudajpegenc name=enc async-depth=2 ! fakesink");
  on_probe(pipeline.pad("enc", "src"),
           static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BLOCK),
           [](GstPadProbeInfo*) { return GST_PAD_PROBE_OK; });
  const size_t before = emulator::counters().launches;
  push_frames(pipeline, 3);
  constexpr size_t kMedians = 3, kEncodings = 2;
  EXPECT_TRUE(eventually([&] { return emulator::counters().launches - before == kMedians + kEncodings; }));
}

// Each radius stays for long enough to get a graph.
TEST(DeferredLaunches, FiltersInARowFollowTheirSettingsAndServeAProbeBetweenThem) {
  constexpr int kWidth = 45, kHeight = 19;
  Pipeline pipeline(
      "appsrc name=in ! cudamedian ! cudamedian name=second ! cudamedian ! appsink name=out sync=false");
  const std::string caps = raw_caps(Format::GRAY8, kWidth, kHeight);
  const CapsPtr parsed_caps(gst_caps_from_string(caps.c_str()));
  std::atomic<bool> looks = false;
  Picture expected_between(Format::GRAY8, kWidth, kHeight);
  on_probe(pipeline.pad("second", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
    if (looks.exchange(false)) {
      const SamplePtr frame(
          gst_sample_new(GST_PAD_PROBE_INFO_BUFFER(info), parsed_caps.get(), nullptr, nullptr));
      EXPECT_EQ(difference(to_picture(frame).view(), expected_between.view()), "");
    }
    return GST_PAD_PROBE_OK;
  });
  for (int index = 0; index < 40; ++index) {
    const int radius = 1 + index / 10 % 2;
    pipeline.set("second", "radius", std::to_string(radius));
    const Picture input = noise_picture(Format::GRAY8, kWidth, kHeight, index);
    expected_between = naive_median(naive_median(input), radius, radius);
    looks = index % 10 == 8;
    pipeline.push(to_buffer(input, index), caps);
    EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(expected_between).view()), "")
        << index;
    EXPECT_FALSE(looks);
  }
}

// The third filter could write where the first did, if the application did not keep that frame.
TEST(DeferredLaunches, LaterFiltersOverwriteOnlyFramesThatNobodyKeeps) {
  constexpr int kWidth = 200, kHeight = 40;
  const std::string caps = raw_caps(Format::GRAY8, kWidth, kHeight);
  const CapsPtr parsed_caps(gst_caps_from_string(caps.c_str()));
  for (int keeper = 0; keeper < 3; ++keeper) {
    Pipeline pipeline(
        "appsrc name=in ! cudamedian name=median0 ! cudamedian name=median1 ! cudamedian name=median2"
        " ! cudamedian ! cudamedian ! appsink name=out sync=false");
    SamplePtr kept;
    on_probe(
        pipeline.pad("median" + std::to_string(keeper), "src"), GST_PAD_PROBE_TYPE_BUFFER,
        [&](GstPadProbeInfo* info) {
          kept.reset(gst_sample_new(GST_PAD_PROBE_INFO_BUFFER(info), parsed_caps.get(), nullptr, nullptr));
          return GST_PAD_PROBE_OK;
        });
    Picture expected = noise_picture(Format::GRAY8, kWidth, kHeight, keeper);
    pipeline.push(to_buffer(expected), caps);
    const Picture last = to_picture(pipeline.pull());
    for (int filter = 0; filter < 5; ++filter) {
      expected = naive_median(expected);
      if (filter != keeper) continue;
      EXPECT_EQ(difference(to_picture(kept).view(), expected.view()), "") << keeper;
    }
    EXPECT_EQ(difference(last.view(), expected.view()), "") << keeper;
  }
}

// The probe is the first to need the filter's kernel, and so the first to hear that it failed.
TEST(DeferredLaunches, AFrameWhoseLaunchFailedGoesNoFurther) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const Picture input = noise_picture(Format::GRAY8, 32, 32, 1);
  Pipeline bystander("appsrc name=in ! cudamedian ! appsink name=out sync=false");
  bystander.play();
  Pipeline pipeline("appsrc name=in ! cudamedian name=median ! cudajpegenc ! appsink name=out sync=false");
  on_probe(pipeline.pad("median", "src"), GST_PAD_PROBE_TYPE_BUFFER, [](GstPadProbeInfo* info) {
    emulator::refuse_next_launch();
    GstMapInfo map;
    EXPECT_FALSE(
        gst_memory_map(gst_buffer_peek_memory(GST_PAD_PROBE_INFO_BUFFER(info), 0), &map, GST_MAP_READ));
    return GST_PAD_PROBE_OK;
  });
  pipeline.push(to_buffer(input), raw_caps(Format::GRAY8, 32, 32));
  EXPECT_TRUE(pipeline.finish().empty());
  EXPECT_NE(pipeline.error().find("memory"), std::string::npos) << pipeline.error();
  for (int index = 0; index < 4; ++index) {
    bystander.push(to_buffer(input, index), raw_caps(Format::GRAY8, 32, 32));
    EXPECT_EQ(difference(to_picture(bystander.pull()).view(), naive_median(input).view()), "");
  }
}

// What the first filter had started is whole, though the stream that it was on is lost.
TEST(DeferredLaunches, AFailedLaunchSparesTheOtherBranchOfATee) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const Picture input = noise_picture(Format::GRAY8, 32, 32, 1);
  BufferPtr shared;
  {
    Pipeline pipeline(
        "appsrc name=in ! cudamedian name=first ! tee ! cudamedian name=second ! cudajpegenc ! fakesink");
    on_probe(pipeline.pad("first", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      shared = plugin::share(GST_PAD_PROBE_INFO_BUFFER(info));
      emulator::refuse_next_launch();
      return GST_PAD_PROBE_OK;
    });
    pipeline.push(to_buffer(input), raw_caps(Format::GRAY8, 32, 32));
    EXPECT_NE(pipeline.run(), "");
  }
  const CapsPtr caps(gst_caps_from_string(raw_caps(Format::GRAY8, 32, 32).c_str()));
  const SamplePtr frame(gst_sample_new(shared.get(), caps.get(), nullptr, nullptr));
  EXPECT_EQ(difference(to_picture(frame).view(), naive_median(input).view()), "");
}

}  // namespace
}  // namespace cudaimage::test
