#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/analytics/analytics.h>
#endif

namespace cudaimage::test::masking {
namespace {

constexpr int kWidth = 40, kHeight = 20;
constexpr const char* kSink = " ! appsink name=out sync=false";

Picture with_black(const Picture& grey, const std::vector<Rectangle>& areas) {
  return painted(Format::GRAY8, kWidth, kHeight, [&](int, int x, int y) {
    const bool hidden = std::ranges::any_of(areas, [&](const Rectangle& area) {
      return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
    });
    return hidden ? 0 : sample(grey.view(), 0, x, y);
  });
}

class MaskElement : public testing::Test {
 protected:
  void push(Pipeline& pipeline, const std::function<void(GstBuffer*)>& mark = nullptr) {
    BufferPtr buffer = to_buffer(input_);
    if (mark) mark(buffer.get());
    pipeline.push(std::move(buffer), raw_caps(Format::GRAY8, kWidth, kHeight));
  }

  static std::string differs(const SamplePtr& frame, const Picture& expected) {
    return difference(to_picture(frame).view(), expected.view());
  }

  Picture input_ = noise_picture(Format::GRAY8, kWidth, kHeight, 1);
};

TEST_F(MaskElement, RegionsAreFractionsRoundedOutward) {
  Pipeline pipeline(std::string("appsrc name=in ! cudamask name=mask") + kSink);
  const auto expect = [&](const char* regions, const std::vector<Rectangle>& areas) {
    g_object_set(pipeline.element("mask"), "regions", regions, nullptr);
    push(pipeline);
    EXPECT_EQ(differs(pipeline.pull(), with_black(input_, areas)), "") << (regions ? regions : "null");
  };
  expect("0.1,0.1,0.2,0.2", {{4, 2, 8, 4}});
  expect(" .11 ,\t0.11, 0.2,2e-1 ;\r\n0.9,0.9,0.5,0.5;\r\n", {{4, 2, 9, 5}, {36, 18, 4, 2}});
  expect("0.5,0.5,1e-12,1e-12", {{20, 10, 1, 1}});
  expect("0,0, 0.1,0, 0,0.1; 0.5,0.5,0.1,0.1", {{0, 0, 4, 1}, {0, 1, 2, 1}, {20, 10, 4, 2}});
  expect("0,0,1,1", {{0, 0, kWidth, kHeight}});
  expect("", {});
  expect(nullptr, {});
}

TEST_F(MaskElement, NoFramePassesRegionsThatDoNotParse) {
  for (const std::string bad :
       {"0,0,1", "0,0,1,1,1", "0,0,half,1", "0,,1,1", "10,10,100,50", "-0.1,0,1,1", "0,0,nan,1", "0,0,0,1",
        "1,0,1,1", "0 0 1 1", "0,0,1,50%s", "0,0,0.5,0.5,1,1", "0,0,9,0,0,9", "0,0,1,0,0,1,1"}) {
    for (const bool while_playing : {false, true}) {
      Pipeline pipeline(std::string("appsrc name=in ! cudamask name=mask") + kSink);
      if (while_playing) {
        push(pipeline);
        ASSERT_TRUE(pipeline.pull());
      }
      pipeline.set("mask", "regions", "0,0,0.5,0.5; " + bad + " ;0.5,0.5,0.5,0.5");
      push(pipeline);
      EXPECT_TRUE(pipeline.finish().empty()) << bad;
      EXPECT_NE(pipeline.error().find('"' + bad + "\" in regions"), std::string::npos) << pipeline.error();
    }
  }
}

TEST_F(MaskElement, HidesRegionMetasOfItsTypes) {
  const auto mark = [](GstBuffer* buffer) {
    gst_buffer_add_video_region_of_interest_meta(buffer, "face", static_cast<guint>(-3), 2, 8, 4);
    gst_buffer_add_video_region_of_interest_meta(buffer, "number plate", 30, 15, G_MAXUINT, 100);
    gst_buffer_add_video_region_of_interest_meta(buffer, "car", 10, 10, 5, 5);
  };
  const Rectangle face{0, 2, 5, 4}, plate{30, 15, 10, 5}, car{10, 10, 5, 5};
  const std::map<std::string, std::vector<Rectangle>> cases = {{"", {}},
                                                               {"dog", {}},
                                                               {"car", {car}},
                                                               {"Face; number plate ", {face, plate}},
                                                               {"face,car", {face, car}},
                                                               {"[\"FACE\", 'number plate']", {face, plate}},
                                                               {"*", {face, plate, car}}};
  Pipeline pipeline(std::string("appsrc name=in ! cudamask name=mask") + kSink);
  for (const auto& [types, areas] : cases) {
    pipeline.set("mask", "roi-type", types);
    push(pipeline, mark);
    const SamplePtr frame = pipeline.pull();
    EXPECT_EQ(differs(frame, with_black(input_, areas)), "") << types;
    EXPECT_EQ(
        gst_buffer_get_n_meta(gst_sample_get_buffer(frame.get()), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
        3);
  }
}

TEST_F(MaskElement, RegionsFollowTheOrientationAndRegionMetasDoNot) {
  const auto mark = [](GstBuffer* buffer) {
    gst_buffer_add_video_region_of_interest_meta(buffer, "face", 18, 8, 3, 3);
  };
  const std::map<std::string, Rectangle> top_lefts = {
      {"rotate-0", {0, 0, 10, 10}},       {"rotate-90", {0, 15, 20, 5}},
      {"rotate-180", {30, 10, 10, 10}},   {"rotate-270", {20, 0, 20, 5}},
      {"flip-rotate-0", {30, 0, 10, 10}}, {"flip-rotate-180", {0, 10, 10, 10}},
      {"flip-rotate-270", {0, 0, 20, 5}}, {"flip-rotate-90", {20, 15, 20, 5}}};
  for (const auto& [tag, area] : top_lefts) {
    for (const char* regions : {"0,0,0.25,0.5", "0,0,0.25,0,0.25,0.5,0,0.5"}) {
      Pipeline pipeline("appsrc name=in ! taginject tags=image-orientation=" + tag +
                        " ! cudamask roi-type=face regions=" + regions + kSink);
      push(pipeline, mark);
      EXPECT_EQ(differs(pipeline.pull(), with_black(input_, {area, {18, 8, 3, 3}})), "") << tag;
    }
  }
}

#if GST_CHECK_VERSION(1, 24, 0)
TEST_F(MaskElement, HidesDetectionsOfItsTypes) {
  Pipeline pipeline(std::string("appsrc name=in ! cudamask roi-type=face") + kSink);
  std::vector<Rectangle> areas = {{0, 2, 5, 4}};
  push(pipeline, [&](GstBuffer* buffer) {
    GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta(buffer);
    GstAnalyticsMtd entry;
    gst_analytics_relation_meta_add_one_cls_mtd(meta, 1, g_quark_from_string("face"), &entry);
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("face"), -3, 2, 8, 4, 1, &entry);
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("car"), 10, 10, 5, 5, 1, &entry);
#if GST_CHECK_VERSION(1, 26, 0)
    // On its corner, a square of 6 reaches 4.24 from its centre.
    gst_analytics_relation_meta_add_oriented_od_mtd(meta, g_quark_from_string("face"), 27, 7, 6, 6, G_PI_4, 1,
                                                    &entry);
    areas.push_back({25, 5, 10, 10});
#endif
  });
  EXPECT_EQ(differs(pipeline.pull(), with_black(input_, areas)), "");
}
#endif

// The mask's queue holds the frames until the end. A filter in the other branch has let go of them by then,
// though on a GPU its work may still be waiting.
TEST_F(MaskElement, AnotherBranchSeesTheUnmaskedFrame) {
  const std::string masked =
      std::string(" split. ! queue min-threshold-buffers=5 ! cudamask regions=0,0,0.5,1") + kSink +
      " async=false";
  for (const std::string other : {"", "cudamedian radius=2 ! cudamedian radius=0 ! "}) {
    Pipeline pipeline("appsrc name=in ! cudamedian ! tee name=split split. ! " + other +
                      "identity ! appsink name=other sync=false async=false wait-on-eos=false" + masked);
    for (int index = 0; index < 4; ++index) push(pipeline);
    const Picture shared = naive_median(input_);
    const std::vector<SamplePtr> frames = pipeline.finish();
    ASSERT_EQ(frames.size(), 4) << pipeline.error();
    for (const SamplePtr& frame : frames) {
      EXPECT_EQ(differs(frame, with_black(shared, {{0, 0, kWidth / 2, kHeight}})), "");
      EXPECT_EQ(differs(pipeline.pull("other"), other.empty() ? shared : naive_median(shared, 2, 2)), "");
    }
  }
}

TEST_F(MaskElement, WritesInPlaceOnlyWhatNobodyElseHas) {
  for (const bool is_kept : {false, true}) {
    plugin::MiniPtr<GstMemory> kept;
    const void* before = nullptr;
    Pipeline pipeline(
        std::string(
            "appsrc name=in ! cudamedian ! cudamask name=mask regions=0,0,0.5,1 ! cudamedian radius=0") +
        kSink);
    on_probe(pipeline.pad("mask", "sink"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      before = plugin::BufferMap(GST_BUFFER(info->data), GST_MAP_READ).bytes().data();
      if (is_kept) kept.reset(gst_buffer_get_memory(GST_BUFFER(info->data), 0));
      return GST_PAD_PROBE_OK;
    });
    push(pipeline);
    const SamplePtr frame = pipeline.pull();
    const Picture unmasked = naive_median(input_);
    EXPECT_EQ(differs(frame, with_black(unmasked, {{0, 0, kWidth / 2, kHeight}})), "");
    if (is_kept) {
      EXPECT_EQ(plugin::MemoryMap(kept.get(), GST_MAP_READ).bytes()[1], sample(unmasked.view(), 0, 1, 0));
    } else if (!on_cuda()) {
      EXPECT_EQ(plugin::BufferMap(gst_sample_get_buffer(frame.get()), GST_MAP_READ).bytes().data(), before);
    }
  }
}

TEST_F(MaskElement, NothingOfAnInterlacedFrameIsLeftInItsBuffer) {
  for (const std::string mode : {"solid", "pixelate"}) {
    Pipeline pipeline("appsrc name=in ! cudamedian ! cudamask regions=0,0,1,1 color=0xff808080 mode=" + mode +
                      kSink);
    // Each field has the mean 128, and at this height GStreamer adds a row of chroma.
    const Picture stripes =
        painted(Format::I420, 16, 6, [](int, int x, int) { return x % 8 < 4 ? 56 : 200; });
    pipeline.push(to_buffer(stripes),
                  raw_caps(Format::I420, 16, 6, ",interlace-mode=interleaved,colorimetry=1:4:0:0"));
    const Bytes bytes = to_bytes(pipeline.pull());
    EXPECT_EQ(bytes, Bytes(16 * 6 + 2 * 8 * 4, 128)) << mode;
  }
}

TEST_F(MaskElement, AFleetsLineMovesNoRawFrame) {
  Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec name=dec max-rate=25/2 ! cudamask name=mask "
                                "regions=0,0,0.5,0.5 color=0xffffffff"
                                " ! cudadownscale name=scale crop-right=16 video-direction=90r ! cudajpegenc "
                                "name=enc bitrate=500") +
                    kSink);
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, std::vector(8, scene_jpeg(96, 64, 1)));
  ASSERT_EQ(frames.size(), 4) << pipeline.error();
  const Picture last = reference_decode(to_bytes(frames.back()), Format::GRAY8);
  const Picture white = painted(Format::GRAY8, 16, 24, [](int, int, int) { return 255; });
  EXPECT_EQ(difference(last.view().crop({16, 0, 16, 24}), white.view()), "");
  for (const char* name : {"dec", "mask", "scale", "enc"})
    EXPECT_EQ(pipeline.stat(name, "uploads") + pipeline.stat(name, "downloads"), 0) << name;
}

}  // namespace
}  // namespace cudaimage::test::masking
