#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::test {
namespace {

// Ten maps a second and three guides, which all differ.
const std::string kTestSources =
    "videotestsrc pattern=smpte75 horizontal-speed=3 ! "
    "video/x-raw,format=GRAY16_LE,width=48,height=24,framerate=10/1"
    " ! cudajointbilateral name=filter ! appsink name=out sync=false max-buffers=1"
    " videotestsrc pattern=checkers-4 horizontal-speed=1 ! "
    "video/x-raw,format=BGRx,width=48,height=24,framerate=3/1"
    " ! filter.guide";

bool seek(Pipeline& pipeline, int flags, GstClockTime start, GstClockTime stop) {
  return gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, static_cast<GstSeekFlags>(flags),
                          GST_SEEK_TYPE_SET, static_cast<gint64>(start), GST_SEEK_TYPE_SET,
                          static_cast<gint64>(stop));
}

TEST(JointBilateral, SeeksGiveTheSameFramesAgain) {
  Pipeline pipeline(kTestSources);
  std::vector<Bytes> first_pass(20);
  for (Bytes& frame : first_pass) frame = to_bytes(pipeline.pull());
  for (const int start : {10, 0, 14}) {
    ASSERT_TRUE(seek(pipeline, GST_SEEK_FLAG_FLUSH, start * GST_SECOND / 10, 2 * GST_SECOND));
    for (int index = start; index < 20; ++index) {
      const SamplePtr output = pipeline.pull();
      ASSERT_TRUE(output) << pipeline.error();
      EXPECT_EQ(gst_sample_get_buffer(output.get())->pts, index * GST_SECOND / 10);
      EXPECT_EQ(to_bytes(output), first_pass[index]) << index;
    }
    while (pipeline.pull()) continue;
  }
}

TEST(JointBilateral, ASegmentSeekGivesEveryMap) {
  Pipeline pipeline(kTestSources);
  pipeline.pull();
  ASSERT_TRUE(seek(pipeline, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT, 0, GST_SECOND - 1));
  for (int index = 0; index < 10; ++index) {
    EXPECT_EQ(gst_sample_get_buffer(pipeline.pull().get())->pts, index * GST_SECOND / 10);
  }
}

TEST(JointBilateral, StartsAgainAfterAStop) {
  Pipeline pipeline(kTestSources);
  const Bytes first = to_bytes(pipeline.pull());
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_EQ(to_bytes(pipeline.pull()), first);
}

TEST(JointBilateral, EveryFormatWithSettingsChangedWhilePlaying) {
  constexpr int kSide = 13;
  Pipeline pipeline(
      "appsrc name=in ! cudajointbilateral name=filter ! appsink name=out sync=false"
      " appsrc name=guide format=time ! filter.guide");
  Random random(3);
  int index = 0;
  const auto check = [&](Format map_format, Format guide_format, const JointBilateralOptions& settings) {
    const Picture map(ImageLayout::aligned(map_format, kSide, kSide, 4)), guide(guide_format, kSide, kSide);
    fill_map(map.view(), [&](int, int) { return std::max(0, random_int(random, -50, 255)); });
    fill_scene(guide.view(), random);
    pipeline.push(to_buffer(guide, index), raw_caps(guide_format, kSide, kSide), "guide");
    pipeline.push(to_buffer(map.bytes(), index++),
                  map_format == Format::F32LE
                      ? "video/x-disparity,format=F32LE,width=13,height=13,framerate=25/1"
                      : raw_caps(map_format, kSide, kSide));
    Bytes output = to_bytes(pipeline.pull());
    ASSERT_EQ(output.size(), map.layout().size);
    EXPECT_EQ(JointReference(map.view(), guide.view(), settings).fault(map.layout().view(output.data())), "");
  };
  for (const Format guide_format : kGuideFormats)
    check(kMapFormats[index % 3], guide_format, {4, 3, 10, 0, false, false});
  for (const auto& [property, value] : {std::pair("radius", "2"),
                                        {"sigma-space", "1.5"},
                                        {"sigma-guide", "40"},
                                        {"sigma-value", "60"},
                                        {"zero-is-hole", "true"},
                                        {"fill-holes", "true"}}) {
    pipeline.set("filter", property, value);
  }
  for (const Format map_format : kMapFormats) check(map_format, Format::RGB, {2, 1.5, 40, 60, true, true});
}

TEST(JointBilateral, FramesStayOnTheDeviceBesideOurElements) {
  Pipeline pipeline(
      "videotestsrc num-buffers=4 ! video/x-raw,format=GRAY16_LE ! cudamedian name=before"
      " ! cudajointbilateral name=filter ! queue ! cudamedian name=after ! fakesink"
      " videotestsrc num-buffers=4 ! video/x-raw,format=RGB ! cudabilateral name=beside ! queue ! "
      "filter.guide");
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.stat("filter", "frames"), 4U);
  for (const char* name : {"filter", "after"}) EXPECT_EQ(pipeline.stat(name, "uploads"), 0U) << name;
  for (const char* name : {"before", "beside", "filter"})
    EXPECT_EQ(pipeline.stat(name, "downloads"), 0U) << name;
}

TEST(JointBilateral, TheMapsFormatTagsAndMetasPassThrough) {
  Pipeline pipeline(
      "videotestsrc num-buffers=1 ! taginject tags=title=depth ! identity name=tap ! cudajointbilateral "
      "name=filter"
      " ! video/x-raw,format=GRAY16_LE ! appsink name=out"
      " videotestsrc num-buffers=1 ! taginject tags=title=colour ! filter.guide");
  gst_pad_add_probe(
      pipeline.pad("tap", "src"), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
        gst_buffer_add_video_region_of_interest_meta(GST_PAD_PROBE_INFO_BUFFER(info), "face", 1, 2, 3, 4);
        return GST_PAD_PROBE_OK;
      },
      nullptr, nullptr);
  const SamplePtr output = pipeline.pull();
  ASSERT_TRUE(output) << pipeline.error();
  EXPECT_TRUE(gst_buffer_get_video_region_of_interest_meta(gst_sample_get_buffer(output.get())));
  const plugin::MiniPtr<GstEvent> event(
      gst_pad_get_sticky_event(pipeline.pad("out", "sink"), GST_EVENT_TAG, 0));
  ASSERT_TRUE(event);
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event.get(), &tags);
  const gchar* title = nullptr;
  gst_tag_list_peek_string_index(tags, GST_TAG_TITLE, 0, &title);
  EXPECT_STREQ(title, "depth");
}

TEST(JointBilateral, SaysWhyDownstreamDoesNotFit) {
  Pipeline pipeline(
      "appsrc name=in ! cudajointbilateral name=filter ! video/x-raw,format=GRAY16_LE ! fakesink"
      " videotestsrc ! video/x-raw,width=4,height=4 ! filter.guide");
  pipeline.push(to_buffer(Picture(Format::GRAY8, 4, 4)), raw_caps(Format::GRAY8, 4, 4));
  EXPECT_NE(pipeline.run().find("keeps the map's format and size"), std::string::npos) << pipeline.error();
}

}  // namespace
}  // namespace cudaimage::test
