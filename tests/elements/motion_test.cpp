#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"

namespace cudaimage::test::watching {
namespace {

constexpr int kWidth = 96, kHeight = 32, kSide = 12, kSpeed = 8, kStart = 3, kStop = 10;
using News = std::vector<std::pair<bool, GstClockTime>>;

int left_in(int frame) { return kSpeed * (std::min(frame, kStop) - kStart); }

// A square crosses the upper half from kStart to kStop.
Picture frame_at(int frame) {
  return painted(Format::I420, kWidth, kHeight, [&](int component, int x, int y) {
    const bool is_square = frame >= kStart && y < kSide && x >= left_in(frame) && x < left_in(frame) + kSide;
    return component > 0 ? 128 : (is_square ? 220 : 60 + x / 2);
  });
}

void feed(Pipeline& pipeline, int frames, guint flags = 0) {
  for (int frame = 0; frame < frames; ++frame) {
    const Picture packed(ImageLayout::aligned(Format::I420, kWidth, kHeight, 4));
    copy_on_host(packed.view(), frame_at(frame).view());
    BufferPtr buffer = to_buffer(packed, frame);
    GST_BUFFER_FLAG_SET(buffer.get(), flags);
    pipeline.push(std::move(buffer), raw_caps(Format::I420, kWidth, kHeight));
  }
}

News news_of(const Pipeline& pipeline) {
  News news;
  for (const MessagePtr& message : pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-motion")) {
    gboolean active = FALSE;
    guint64 time = 0;
    EXPECT_TRUE(gst_structure_get(gst_message_get_structure(message.get()), "active", G_TYPE_BOOLEAN, &active,
                                  "running-time", G_TYPE_UINT64, &time, nullptr));
    news.emplace_back(active, time);
  }
  return news;
}

News news_from(const std::string& elements, int frames, guint flags = 0) {
  Pipeline pipeline("appsrc name=in ! " + elements + " ! appsink name=out sync=false");
  feed(pipeline, frames, flags);
  EXPECT_EQ(std::ssize(pipeline.finish()), frames) << pipeline.error();
  return news_of(pipeline);
}

const GstVideoRegionOfInterestMeta* region_of(const SamplePtr& frame) {
  return gst_buffer_get_video_region_of_interest_meta_id(gst_sample_get_buffer(frame.get()), 0);
}

// An element that changes nothing here, and leaves the frame on the device.
const std::string kUpload = "cudamedian replace=outliers threshold=255 ! ";

TEST(MotionElement, PostsTheStartAndTheEndAndPassesFramesOnWithTheirRegions) {
  for (const std::string& before : {std::string(), kUpload, kUpload + "tee ! queue ! "}) {
    Pipeline pipeline("appsrc name=in ! " + before +
                      "cudamotion name=motion hold=200000000 ! appsink name=out sync=false");
    feed(pipeline, 20);
    const std::vector<SamplePtr> frames = pipeline.finish();
    ASSERT_EQ(frames.size(), 20U) << pipeline.error();
    EXPECT_EQ(news_of(pipeline),
              (News{{true, (kStart + 2) * kFrameTime}, {false, (kStop + 5) * kFrameTime}}));
    EXPECT_EQ(pipeline.stat("motion", "uploads"), 0U);
    for (int frame = 0; frame < 20; ++frame)
      EXPECT_EQ(difference(to_picture(frames[frame]).view(), frame_at(frame).view()), "");
    EXPECT_FALSE(region_of(frames[kStart]));
    EXPECT_FALSE(region_of(frames[19]));
    const GstVideoRegionOfInterestMeta* region = region_of(frames[kStop]);
    ASSERT_TRUE(region);
    EXPECT_STREQ(g_quark_to_string(region->roi_type), "motion");
    EXPECT_NEAR(region->x, left_in(kStop - 1), kSpeed);
    EXPECT_EQ(std::tuple(region->y, region->w, region->h), std::tuple(0U, guint{kSide}, guint{kSide}));
  }
}

TEST(MotionElement, ALiveFrameIsJudgedBeforeItLeaves) {
  Pipeline pipeline("appsrc name=in is-live=true ! " + kUpload + "cudamotion ! appsink name=out sync=false");
  feed(pipeline, kStart + 3);
  SamplePtr last;
  for (int frame = 0; frame < kStart + 3; ++frame) last = pipeline.pull();
  ASSERT_TRUE(region_of(last));
  EXPECT_EQ(region_of(last)->x, guint{2 * kSpeed});
}

TEST(MotionElement, MotionEndsWithTheStream) {
  EXPECT_EQ(news_from(kUpload + "cudamotion", 8),
            (News{{true, (kStart + 2) * kFrameTime}, {false, 8 * kFrameTime}}));
}

TEST(MotionElement, IgnoresItsRegionsAsViewersSeeThem) {
  EXPECT_TRUE(news_from("cudamotion ignore=0,0,1,0.5", kStop).empty());
  EXPECT_TRUE(news_from("cudamotion ignore=0,0,1,0,1,0.5,0,0.4", kStop).empty());
  EXPECT_FALSE(news_from("cudamotion ignore=0,0.5,1,0.5", kStop).empty());
  EXPECT_TRUE(news_from("taginject tags=image-orientation=rotate-180 ! cudamotion ignore=0,0.5,1,0.5", kStop)
                  .empty());
}

TEST(MotionElement, LeavesOutDamagedFramesAndKeepsItsMemoryOverGaps) {
  EXPECT_TRUE(news_from("cudamotion", kStop, GST_BUFFER_FLAG_CORRUPTED).empty());
  EXPECT_FALSE(news_from("cudamotion", kStop, GST_BUFFER_FLAG_DISCONT).empty());
}

TEST(MotionElement, AMaskCanHideWhatMoves) {
  Pipeline pipeline("appsrc name=in ! cudamotion ! cudamask roi-type=motion ! appsink name=out sync=false");
  feed(pipeline, kStop);
  const Picture last = to_picture(pipeline.finish().back());
  EXPECT_EQ(sample(last.view(), 0, left_in(kStop - 1) + kSide / 2, 5), 16);
  EXPECT_EQ(sample(last.view(), 0, 0, 5), 60);
}

TEST(MotionElement, NamesARegionThatDoesNotParse) {
  Pipeline pipeline("appsrc name=in ! cudamotion ignore=0,0,1 ! appsink name=out");
  feed(pipeline, 1);
  EXPECT_TRUE(pipeline.finish().empty());
  EXPECT_NE(pipeline.error().find("\"0,0,1\" in ignore"), std::string::npos) << pipeline.error();
}

}  // namespace
}  // namespace cudaimage::test::watching
