// What applications do to a running pipeline, with frames in flight.
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

constexpr int kClipFrames = 50;
constexpr const char* kJobInFlight =
    "cudajpegdec name=dec async-depth=4 ! cudamedian name=median ! cudabilateral ! cudadownscale ! "
    "cudajpegenc async-depth=4";

class Streaming : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    Pipeline writer("appsrc name=in ! image/jpeg ! avimux ! filesink location=" + clip());
    for (int index = 0; index < kClipFrames; ++index) {
      writer.push(to_buffer(frame(index), index), "image/jpeg,width=96,height=64,framerate=25/1");
    }
    writer.finish();
  }
  static void TearDownTestSuite() { std::filesystem::remove(clip()); }

  static std::string clip() { return testing::TempDir() + "cudaimage-" + std::to_string(getpid()) + ".avi"; }
  static Bytes frame(int index) { return scene_jpeg(96, 64, index); }
  static std::string from_clip(const std::string& elements) {
    return "filesrc location=" + clip() + " ! avidemux ! " + elements +
           " ! appsink name=out sync=false max-buffers=1";
  }
  static bool seek(const Pipeline& pipeline, double rate, int first, int end) {
    return gst_element_seek(pipeline.get(), rate, GST_FORMAT_TIME,
                            static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE),
                            GST_SEEK_TYPE_SET, first * gint64{kFrameTime}, GST_SEEK_TYPE_SET,
                            end * gint64{kFrameTime});
  }
  static std::vector<Bytes> all_bytes(const std::string& elements) {
    std::vector<Bytes> frames;
    for (const SamplePtr& sample : Pipeline(from_clip(elements)).finish()) frames.push_back(to_bytes(sample));
    return frames;
  }
};

TEST_F(Streaming, ASeekDiscardsFramesInFlight) {
  const std::vector<Bytes> expected = all_bytes(kJobInFlight);
  ASSERT_EQ(expected.size(), kClipFrames);
  Pipeline pipeline(from_clip(kJobInFlight));
  pipeline.pull();
  for (const int target : {30, 5, 44, 0, 17, 48}) {
    ASSERT_TRUE(seek(pipeline, 1, target, kClipFrames));
    for (int index = target; index < target + 2; ++index) {
      const SamplePtr sample = pipeline.pull();
      ASSERT_TRUE(sample) << pipeline.error();
      EXPECT_EQ(time_of(sample), index * kFrameTime);
      EXPECT_EQ(to_bytes(sample), expected[index]);
    }
  }
  EXPECT_FALSE(pipeline.pull());
  EXPECT_EQ(pipeline.error(), "");
}

TEST_F(Streaming, PlaysBackwards) {
  Pipeline pipeline(from_clip("cudajpegdec"));
  pipeline.pull();
  ASSERT_TRUE(seek(pipeline, -1, 10, 20));
  const std::vector<SamplePtr> frames = pipeline.finish();
  ASSERT_GE(frames.size(), 10);
  for (size_t index = 1; index < frames.size(); ++index)
    EXPECT_LT(time_of(frames[index]), time_of(frames[index - 1]));
  EXPECT_EQ(differs_from_libjpeg(frames.back(), frame(10), Format::I420), "");
}

TEST_F(Streaming, PausingLosesNothing) {
  Pipeline pipeline(from_clip(kJobInFlight));
  for (int index = 0; index < kClipFrames; ++index) {
    const SamplePtr sample = pipeline.pull();
    ASSERT_TRUE(sample);
    EXPECT_EQ(time_of(sample), index * kFrameTime);
    if (index % 7 != 0) continue;
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    std::this_thread::sleep_for(2ms);
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  }
}

TEST_F(Streaming, ADrainQueryWaitsForFramesInFlight) {
  Pipeline pipeline(std::string(kJobInFlight) + " ! fakesink async=false");
  pipeline.play();
  GstPad* sink = pipeline.pad("dec", "sink");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_send_event(sink, gst_event_new_stream_start("drain"));
  gst_pad_send_event(sink, gst_event_new_segment(&segment));
  for (int index = 0; index < 10; ++index)
    ASSERT_EQ(gst_pad_chain(sink, to_buffer(frame(index), index).release()), GST_FLOW_OK);
  gst_pad_query(sink, plugin::QueryPtr(gst_query_new_drain()).get());
  EXPECT_EQ(pipeline.stat("median", "frames"), 10);
}

TEST_F(Streaming, DownstreamMayChangeTheFormatWithFramesInFlight) {
  Pipeline pipeline(from_clip(
      "cudajpegdec async-depth=8 ! cudamedian ! capsfilter name=wish caps=video/x-raw,format=I420"));
  // Changed between two frames: a caps filter refuses a frame that is already inside it.
  gst_pad_add_probe(
      pipeline.pad("out", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) {
        if (GST_BUFFER_PTS(info->data) == 9 * kFrameTime)
          static_cast<Pipeline*>(data)->set("wish", "caps", "video/x-raw,format=RGB");
        return GST_PAD_PROBE_OK;
      },
      &pipeline, nullptr);
  const std::vector<SamplePtr> frames = pipeline.finish();
  ASSERT_EQ(frames.size(), kClipFrames) << pipeline.error();
  for (const int index : {9, 10, 11, 49}) {
    const Picture expected =
        naive_median(reference_decode(frame(index), index < 10 ? Format::I420 : Format::RGB));
    EXPECT_EQ(difference(to_picture(frames[index]).view(), expected.view()), "") << index;
  }
}

TEST_F(Streaming, TeeBranchesDifferInSizeAndFormat) {
  Pipeline pipeline(from_clip(
      "cudajpegdec ! tee name=split"
      " split. ! queue ! cudadownscale ! video/x-raw,format=RGB,width=24 ! appsink name=small sync=false"
      " split. ! queue ! cudadownscale ! video/x-raw,format=NV12,width=48"));
  const std::vector<SamplePtr> large = pipeline.finish();
  const std::vector<SamplePtr> small = pipeline.finish("small");
  ASSERT_EQ(large.size(), kClipFrames) << pipeline.error();
  ASSERT_EQ(small.size(), kClipFrames);
  EXPECT_EQ(to_picture(large.back()).layout().height, 32);
  EXPECT_EQ(to_picture(small.back()).layout().height, 16);
}

TEST_F(Streaming, AFailingSinkEndsTheStream) {
  for (const int frames : {3, kClipFrames}) {
    Pipeline pipeline(from_clip(kJobInFlight + (" ! identity error-after=" + std::to_string(frames))));
    pipeline.finish();
    EXPECT_NE(pipeline.run().find("Failed after"), std::string::npos);
  }
}

TEST_F(Streaming, ABlockedSinkBoundsTheFramesInFlight) {
  Pipeline pipeline(from_clip(kJobInFlight));
  pipeline.pull();
  std::this_thread::sleep_for(100ms);
  EXPECT_LE(pipeline.stat("dec", "frames"), 8);
}

TEST_F(Streaming, StopsAtAnyMomentAndStartsAgainWhileOthersRun) {
  const std::vector<Bytes> expected = all_bytes(kJobInFlight);
  // Stock filters sometimes take a stop during negotiation for an error, so none is in this line.
  const std::string photo = clip() + ".jpg";
  write_file(photo, frame(0));
  Pipeline looping("multifilesrc loop=true location=" + photo + " ! " + kJobInFlight + " ! fakesink");
  std::atomic<bool> done = false;
  auto bystander = std::async(std::launch::async, [&] {
    bool same = true;
    while (same && !done) same = all_bytes(kJobInFlight) == expected;
    return same;
  });
  Random random(1);
  for (int cycle = 0; cycle < rounds(30); ++cycle) {
    gst_element_set_state(looping.get(), GST_STATE_PLAYING);
    std::this_thread::sleep_for(std::chrono::microseconds(random_int(random, 0, 20000)));
    EXPECT_EQ(gst_element_set_state(looping.get(), cycle % 2 ? GST_STATE_NULL : GST_STATE_READY),
              GST_STATE_CHANGE_SUCCESS);
  }
  EXPECT_EQ(looping.error(), "");
  done = true;
  EXPECT_TRUE(bystander.get());
  std::filesystem::remove(photo);
}

TEST_F(Streaming, StopsWhileTheDecoderDeliversToASlowElement) {
  for (int cycle = 0; cycle < rounds(10); ++cycle) {
    Pipeline pipeline(from_clip("cudajpegdec async-depth=4 ! identity sleep-time=3000"));
    EXPECT_TRUE(pipeline.pull());
  }
}

TEST_F(Streaming, AutopluggersUseTheDecoderOnlyWhenItsRankIsRaised) {
  const plugin::ObjectPtr<GstPluginFeature> factory(
      GST_PLUGIN_FEATURE(gst_element_factory_find("cudajpegdec")));
  for (const bool raised : {true, false}) {
    gst_plugin_feature_set_rank(factory.get(), raised ? GST_RANK_PRIMARY + 10 : GST_RANK_MARGINAL);
    for (const std::string& line : {"filesrc location=" + clip() + " ! decodebin ! cudamedian ! fakesink",
                                    "playbin uri=file://" + clip() + " video-sink=\"fakesink sync=false\""}) {
      Pipeline pipeline(line);
      EXPECT_EQ(pipeline.run(), "");
      guint64 decoded = 0;
      for (const MessagePtr& message : pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-stats")) {
        const GstStructure* stats = gst_message_get_structure(message.get());
        if (gst_structure_has_field(stats, "damaged")) gst_structure_get_uint64(stats, "frames", &decoded);
      }
      EXPECT_EQ(decoded, raised ? kClipFrames : 0) << line;
    }
  }
}

TEST_F(Streaming, ASourceMayIdleAndBurst) {
  const std::vector<Bytes> expected = all_bytes(kJobInFlight);
  Pipeline pipeline("appsrc name=in ! " + std::string(kJobInFlight) + " ! appsink name=out sync=false");
  for (int index = 0; index < 20; ++index) {
    if (index % 5 < 2) std::this_thread::sleep_for(15ms);
    pipeline.push(to_buffer(frame(index), index), kJpegCaps);
  }
  const std::vector<SamplePtr> frames = pipeline.finish();
  ASSERT_EQ(frames.size(), 20);
  for (size_t index = 0; index < frames.size(); ++index) EXPECT_EQ(to_bytes(frames[index]), expected[index]);
}

TEST_F(Streaming, DownstreamsEosEndsAnEndlessSource) {
  for (const char* codecs : {"cudajpegenc async-depth=8", "jpegenc ! cudajpegdec async-depth=8"}) {
    Pipeline pipeline(std::string("videotestsrc ! video/x-raw,width=64,height=48 ! ") + codecs +
                      " ! identity eos-after=4 ! appsink name=out sync=false");
    EXPECT_EQ(pipeline.finish().size(), 3) << codecs;
  }
}

TEST_F(Streaming, ReportsLatency) {
  Pipeline pipeline("appsrc name=in is-live=true min-latency=0 ! " + std::string(kJobInFlight) +
                    " ! appsink name=out sync=false");
  pipeline.push(to_buffer(frame(0), 0), kJpegCaps);
  pipeline.pull();
  const plugin::QueryPtr query(gst_query_new_latency());
  ASSERT_TRUE(gst_pad_peer_query(pipeline.pad("out", "sink"), query.get()));
  gboolean live = FALSE;
  GstClockTime least = 0, most = 0;
  gst_query_parse_latency(query.get(), &live, &least, &most);
  EXPECT_TRUE(live);
  EXPECT_GT(least, 0);
  EXPECT_LT(least, kFrameTime);
  EXPECT_GT(most, least);
}

TEST_F(Streaming, LateFramesAreSkippedWithQos) {
  for (const char* late_at : {"dec", "median"}) {
    Pipeline pipeline(
        "appsrc name=in ! cudajpegdec name=dec ! cudamedian name=median ! appsink name=out sync=false");
    pipeline.set(late_at, "qos", "true");
    pipeline.push(to_buffer(frame(0), 0), kJpegCaps);
    pipeline.pull();
    gst_pad_push_event(pipeline.pad("out", "sink"),
                       gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, kFrameTime, 5 * kFrameTime));
    for (const int index : {1, 2, 3, 20}) pipeline.push(to_buffer(frame(index), index));
    const std::vector<SamplePtr> frames = pipeline.finish();
    ASSERT_EQ(frames.size(), 1) << late_at;
    EXPECT_EQ(time_of(frames[0]), 20 * kFrameTime);
    EXPECT_EQ(pipeline.stat(late_at, "frames"), 2);
    EXPECT_EQ(pipeline.messages(GST_MESSAGE_QOS).size(), 3);
  }
}

TEST_F(Streaming, ASlowDisplayCostsNoFrameByDefault) {
  Pipeline pipeline(std::string("appsrc name=in ! ") + kMainJob +
                    " ! cudajpegdec ! cudamask regions=0,0,0.1,0.1 ! appsink name=out sync=false");
  pipeline.push(to_buffer(frame(0), 0), kJpegCaps);
  pipeline.pull();
  gst_pad_push_event(pipeline.pad("out", "sink"),
                     gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, 0));
  for (const int index : {1, 2, 3}) pipeline.push(to_buffer(frame(index), index));
  EXPECT_EQ(pipeline.finish().size(), 3);
}

TEST(Elements, NoneHasQosOn) {
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "cudaimage");
  EXPECT_GE(g_list_length(features), 8);
  for (const GList* feature = features; feature; feature = feature->next) {
    if (!GST_IS_ELEMENT_FACTORY(feature->data)) continue;
    const Pipeline pipeline(std::string("fakesrc ") + GST_OBJECT_NAME(feature->data) + " name=ours");
    gboolean qos = FALSE;
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(pipeline.element("ours")), "qos"))
      g_object_get(pipeline.element("ours"), "qos", &qos, nullptr);
    EXPECT_FALSE(qos) << GST_OBJECT_NAME(feature->data);
  }
  gst_plugin_feature_list_free(features);
}

}  // namespace
}  // namespace cudaimage::test
