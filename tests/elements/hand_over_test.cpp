// How frames get from one element to the next, and what the counters say about it.
#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

// On the CPU nothing crosses a bus.
void expect_transfers(const Pipeline& pipeline, const std::string& name, uint64_t uploads,
                      uint64_t downloads) {
  EXPECT_EQ(pipeline.stat(name, "uploads"), on_cuda() ? uploads : 0) << name;
  EXPECT_EQ(pipeline.stat(name, "downloads"), on_cuda() ? downloads : 0) << name;
}

TEST(HandOver, TheMainJobMovesNoRawFrame) {
  Pipeline pipeline(std::string("appsrc name=in ! ") + kMainJob + " ! appsink name=out sync=false");
  const std::vector<Bytes> scenes = {scene_jpeg(320, 180, 1), scene_jpeg(320, 180, 2),
                                     scene_jpeg(320, 180, 3)};
  std::vector<Bytes> input(60);
  for (size_t index = 0; index < input.size(); ++index) input[index] = scenes[index % 3];
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, input);
  ASSERT_EQ(frames.size(), input.size()) << pipeline.error();
  EXPECT_EQ(reference_decode(to_bytes(frames[0])).view().width, 160);
  EXPECT_NE(to_bytes(frames[0]), to_bytes(frames[1]));
  for (size_t index = 3; index < frames.size(); ++index)
    EXPECT_EQ(to_bytes(frames[index]), to_bytes(frames[index % 3])) << index;
  for (const char* name : {"dec", "median", "bilateral", "scale", "enc"}) {
    expect_transfers(pipeline, name, 0, 0);
    EXPECT_EQ(pipeline.stat(name, "frames"), input.size());
  }
  pipeline.run();
  EXPECT_EQ(pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-stats").size(), 5);
}

TEST(HandOver, FramesStayOnTheDeviceThroughQueuesTeesAndCapsFilters) {
  for (const Format format : {Format::I420, Format::GRAY8, Format::GRAY16_LE, Format::xRGB}) {
    Pipeline pipeline(
        "appsrc name=in ! cudamedian name=first ! queue ! video/x-raw,width=45 ! tee name=split"
        " split. ! queue ! cudamedian name=second ! appsink name=out sync=false"
        " split. ! queue ! cudamedian name=third radius=2 ! appsink name=other sync=false");
    std::vector<Picture> once;
    for (int index = 0; index < 12; ++index) {
      const Picture input = noise_picture(format, 45, 19, index);
      once.push_back(naive_median(input));
      pipeline.push(to_buffer(input, index), raw_caps(format, 45, 19));
    }
    for (const Picture& first : once) {
      EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(first).view()), "");
      EXPECT_EQ(difference(to_picture(pipeline.pull("other")).view(), naive_median(first, 2, 2).view()), "");
    }
    expect_transfers(pipeline, "first", 12, 0);
    expect_transfers(pipeline, "second", 0, 12);
    expect_transfers(pipeline, "third", 0, 12);
  }
}

// On a GPU the host runs far ahead here, so only the marks keep each frame whole until it has been read.
TEST(HandOver, ASlowFilterIsNeitherOvertakenNorOverwritten) {
  const int side = on_gpu() ? 1024 : 16;
  const std::string line =
      "appsrc name=in ! cudajpegdec ! cudamedian ! cudabilateral radius=32 ! cudamedian ! cudajpegenc"
      " ! appsink name=out sync=false";
  std::vector<Bytes> input, alone;
  for (int scene = 0; scene < 5; ++scene) {
    input.push_back(scene_jpeg(side, side, scene));
    Pipeline pipeline(line);
    alone.push_back(to_bytes(feed_buffers(pipeline, {input.back()}).at(0)));
  }
  while (input.size() < 40) input.push_back(input[input.size() % alone.size()]);
  Pipeline pipeline(line);
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, input);
  ASSERT_EQ(frames.size(), input.size()) << pipeline.error();
  for (size_t index = 0; index < frames.size(); ++index) {
    EXPECT_TRUE(to_bytes(frames[index]) == alone[index % alone.size()]) << index;
  }
}

TEST(HandOver, ACameraGetsWhatAFileGets) {
  std::vector<Bytes> input(48);
  for (int index = 0; index < std::ssize(input); ++index)
    input[index] = scene_jpeg(96, 64, index, {.restart_interval = index % 3});
  const auto results = [&](const std::string& source) {
    Pipeline pipeline(source + " name=in ! " + kMainJob + " ! appsink name=out sync=false");
    std::vector<Bytes> files;
    for (const SamplePtr& frame : feed_buffers(pipeline, input)) files.push_back(to_bytes(frame));
    EXPECT_EQ(files.size(), input.size()) << pipeline.error();
    return files;
  };
  EXPECT_TRUE(results("appsrc is-live=true") == results("appsrc"));
}

TEST(HandOver, AForeignBranchGetsTheDefaultLayoutAndCountsAtTheProducer) {
  const Bytes file = scene_jpeg(35, 21, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec name=dec ! tee name=split split. ! queue ! appsink name=out"
      " split. ! queue ! cudamedian name=median ! fakesink");
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, {file});
  pipeline.run();
  expect_transfers(pipeline, "dec", 0, 0);
  EXPECT_EQ(differs_from_libjpeg(frames.at(0), file, Format::I420), "");
  const Bytes whole = to_bytes(frames[0]);
  const BufferPtr part(
      gst_buffer_copy_region(gst_sample_get_buffer(frames[0].get()), GST_BUFFER_COPY_MEMORY, 10, 50));
  EXPECT_EQ(gst_buffer_memcmp(part.get(), 0, &whole[10], 50), 0);
  const BufferPtr copy(gst_buffer_copy_deep(gst_sample_get_buffer(frames[0].get())));
  EXPECT_EQ(gst_buffer_memcmp(copy.get(), 0, whole.data(), whole.size()), 0);
  expect_transfers(pipeline, "dec", 0, 1);
  expect_transfers(pipeline, "median", 0, 1);
}

TEST(HandOver, WhatAForeignElementWritesIsNotLost) {
  Pipeline pipeline(
      "appsrc name=in ! cudamedian ! videobalance brightness=1.0 ! cudamedian ! appsink name=out");
  Picture dark(Format::I420, 16, 16);
  std::ranges::fill(dark.bytes(), 60);
  pipeline.push(to_buffer(dark), raw_caps(Format::I420, 16, 16));
  EXPECT_GT(sample(to_picture(pipeline.pull()).view(), 0, 8, 8), 200);
}

TEST(HandOver, AFrameOutlivesItsPipeline) {
  const Bytes file = scene_jpeg(32, 32, 1);
  SamplePtr frame;
  {
    Pipeline pipeline(
        "appsrc name=in ! cudajpegdec ! tee name=split split. ! queue ! appsink name=out split. ! queue ! "
        "cudamedian ! fakesink");
    frame = std::move(feed_buffers(pipeline, {file}).at(0));
  }
  EXPECT_EQ(differs_from_libjpeg(frame, file, Format::I420), "");
}

TEST(HandOver, BackendsMix) {
  const Picture input = noise_picture(Format::NV12, 31, 17, 1);
  EXPECT_EQ(difference(filter_picture("cudamedian ! cudamedian backend=cpu ! cudamedian", input).view(),
                       naive_median(naive_median(naive_median(input))).view()),
            "");
}

TEST(HandOver, PlanesMayLieInSeparateMemories) {
  const Picture input = noise_picture(Format::I420, 20, 10, 3);
  BufferPtr split = to_buffer(input);
  gst_buffer_remove_all_memory(split.get());
  const auto& offsets = input.layout().offsets;
  for (const auto& [begin, end] :
       {std::pair(size_t{0}, offsets[1]), {offsets[1], offsets[2] + 3}, {offsets[2] + 3, SIZE_MAX}}) {
    gst_buffer_append_memory(split.get(),
                             gst_buffer_get_memory(to_buffer(slice(input.bytes(), begin, end)).get(), 0));
  }
  Pipeline pipeline("appsrc name=in ! cudamedian ! appsink name=out");
  pipeline.push(std::move(split), raw_caps(Format::I420, 20, 10));
  EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(input).view()), "");
}

TEST(HandOver, AShortBufferIsAnError) {
  Pipeline pipeline("appsrc name=in ! cudamedian ! fakesink");
  pipeline.push(to_buffer(Bytes(100), 0), raw_caps(Format::RGB, 20, 10));
  EXPECT_NE(pipeline.run().find("too small"), std::string::npos);
}

TEST(HandOver, TimestampsFlagsAndMetasPassThrough) {
  BufferPtr input = to_buffer(scene_jpeg(32, 32, 1), 7);
  GST_BUFFER_FLAG_SET(input.get(), GST_BUFFER_FLAG_MARKER);
  gst_buffer_add_video_region_of_interest_meta(input.get(), "face", 4, 6, 8, 10);
  gst_buffer_add_reference_timestamp_meta(input.get(),
                                          CapsPtr(gst_caps_new_empty_simple("timestamp/x-ntp")).get(), 99, 0);
  Pipeline pipeline("appsrc name=in ! cudajpegdec ! cudamedian ! appsink name=out sync=false");
  pipeline.push(std::move(input), kJpegCaps);
  const SamplePtr frame = pipeline.pull();
  GstBuffer* output = gst_sample_get_buffer(frame.get());
  EXPECT_EQ(output->pts, 7 * kFrameTime);
  EXPECT_EQ(output->duration, kFrameTime);
  EXPECT_TRUE(GST_BUFFER_IS_DISCONT(output));
  EXPECT_TRUE(GST_BUFFER_FLAG_IS_SET(output, GST_BUFFER_FLAG_MARKER));
  ASSERT_NE(gst_buffer_get_video_region_of_interest_meta(output), nullptr);
  EXPECT_EQ(gst_buffer_get_video_region_of_interest_meta(output)->h, 10);
  EXPECT_NE(gst_buffer_get_reference_timestamp_meta(output, nullptr), nullptr);
}

TEST(HandOver, SamplesMayLieAtOddAddresses) {
  const Picture aligned = noise_picture(Format::GRAY16_LE, 21, 9, 1);
  Picture odd(ImageLayout{Format::GRAY16_LE, 21, 9, {1}, {43}, 1 + 43 * 9});
  copy_on_host(odd.view(), aligned.view());
  EXPECT_EQ(difference(filter_picture("cudamedian", odd).view(), naive_median(aligned).view()), "");
}

TEST(StockFilters, VideocropWorksBetweenTwoOfOurs) {
  const Picture input = noise_picture(Format::I420, 40, 20, 1);
  const Picture cropped =
      filter_picture("cudadownscale factor=1 width=20 ! videocrop left=4 ! cudamedian radius=0", input);
  EXPECT_EQ(difference(cropped.view(), filter_picture("cudadownscale", input).view().crop({4, 0, 16, 10})),
            "");
}

}  // namespace
}  // namespace cudaimage::test
