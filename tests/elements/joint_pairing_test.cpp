#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::test {
namespace {

using Numbers = std::vector<int>;

constexpr int kWidth = 16;
constexpr int kUntimed = -1;

// Two appsrcs into the filter. Guide N is white from column N on, and every map is bright in its first column
// only. The filter spreads that over the guide's black part, so an output shows which guide it had.
class Pairing : public Pipeline {
 public:
  explicit Pairing(const std::string& sources = "", const std::string& filter = "")
      : Pipeline(
            "appsrc name=in " + sources + " ! cudajointbilateral name=filter radius=16 sigma-space=99 " +
            filter +
            " ! appsink name=out sync=false async=false wait-on-eos=false appsrc name=guide format=time " +
            sources + " ! filter.guide") {}

  void map(int milliseconds, int height = 1) {
    push_at(milliseconds, "in", height, [](int x, int) { return x == 0 ? 255 : 0; });
  }

  void guide(int number, int milliseconds, int height = 1) {
    push_at(milliseconds, "guide", height, [number](int x, int) { return x < number ? 0 : 255; });
  }

  void end(const std::string& source) { gst_app_src_end_of_stream(GST_APP_SRC(play().element(source))); }

  static int guide_of(const SamplePtr& output) {
    if (!output) return -1;
    const Bytes bytes = to_bytes(output);
    return kWidth - static_cast<int>(std::count(bytes.begin(), bytes.begin() + kWidth, 0));
  }

  Numbers guides_until_the_end() {
    Numbers numbers;
    for (const SamplePtr& output : finish()) numbers.push_back(guide_of(output));
    return numbers;
  }

  int now_in_milliseconds() {
    gst_element_get_state(play().get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    return static_cast<int>(gst_element_get_current_running_time(element("filter")) / GST_MSECOND);
  }

 private:
  template <class ValueAt>
  void push_at(int milliseconds, const std::string& source, int height, ValueAt value_at) {
    const Picture picture(Format::GRAY8, kWidth, height);
    fill_map(picture.view(), value_at);
    BufferPtr buffer = to_buffer(picture, kUntimed);
    if (milliseconds != kUntimed) buffer->pts = milliseconds * GST_MSECOND;
    push(std::move(buffer), raw_caps(Format::GRAY8, kWidth, height), source);
  }
};

TEST(JointPairing, TakesTheLatestGuideThatHasStartedOrTheFirst) {
  Pairing pairing;
  int number = 0;
  for (const int time : {50, 100, 110, 120, 200, 300}) pairing.guide(++number, time);
  for (const int time : {0, 60, 99, 100, 150, 160, 250, 900, 1000}) pairing.map(time);
  EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{1, 1, 1, 2, 4, 4, 5, 6, 6}));
  EXPECT_EQ(pairing.error(), "");
  EXPECT_EQ(pairing.stat("filter", "frames"), 9U);
  EXPECT_EQ(pairing.stat("filter", "uploads"), on_cuda() ? 9U + 5U : 0U);
}

TEST(JointPairing, ComparesRunningTimesAndKeepsTheMapsOwn) {
  Pairing pairing;
  gst_pad_set_offset(pairing.pad("in", "src"), 100 * GST_MSECOND);
  pairing.guide(1, 0);
  pairing.guide(2, 100);
  pairing.guide(3, 200);
  pairing.map(20);
  const SamplePtr output = pairing.pull();
  EXPECT_EQ(Pairing::guide_of(output), 2);
  const GstClockTime timestamp = gst_sample_get_buffer(output.get())->pts;
  EXPECT_EQ(timestamp, 20 * GST_MSECOND);
  EXPECT_EQ(gst_segment_to_running_time(gst_sample_get_segment(output.get()), GST_FORMAT_TIME, timestamp),
            120 * GST_MSECOND);
}

TEST(JointPairing, FramesWithoutTimestampsPairInOrder) {
  for (const auto& [map_time, guide_time] : {std::pair(kUntimed, kUntimed), {0, kUntimed}, {kUntimed, 0}}) {
    Pairing pairing;
    for (const int number : {1, 2, 3}) pairing.guide(number, guide_time);
    for (int count = 0; count < 5; ++count) pairing.map(map_time);
    EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{1, 2, 3, 3, 3}));
  }
}

TEST(JointPairing, StreamsInStepDoNotWaitForTheNextGuide) {
  Pairing pairing;
  for (const int number : {1, 2, 3}) {
    pairing.map(40 * number);
    pairing.guide(number, 40 * number);
    EXPECT_EQ(Pairing::guide_of(pairing.pull()), number);
  }
}

TEST(JointPairing, TheOutputEndsWithTheMapThoughTheGuideIsIdle) {
  Pairing pairing;
  pairing.guide(1, 0);
  pairing.map(0);
  pairing.end("in");
  EXPECT_EQ(pairing.run(), "");
  EXPECT_EQ(pairing.stat("filter", "frames"), 1U);
}

TEST(JointPairing, AGapInTheGuideKeepsItsLastFrameAndOneInTheMapPassesThrough) {
  Pairing pairing;
  pairing.guide(1, 0);
  pairing.map(0);
  pairing.pull();
  std::atomic<int> gaps = 0;
  gst_pad_add_probe(
      pairing.pad("out", "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer count) {
        *static_cast<std::atomic<int>*>(count) += GST_EVENT_TYPE(info->data) == GST_EVENT_GAP;
        return GST_PAD_PROBE_OK;
      },
      &gaps, nullptr);
  gst_pad_send_event(pairing.pad("filter", "guide"), gst_event_new_gap(40 * GST_MSECOND, GST_SECOND));
  gst_pad_send_event(pairing.pad("filter", "sink"), gst_event_new_gap(40 * GST_MSECOND, kFrameTime));
  pairing.map(80);
  EXPECT_EQ(Pairing::guide_of(pairing.pull()), 1);
  EXPECT_EQ(gaps, 1);
}

TEST(JointPairing, ALateLiveGuideKeepsItsLastFrame) {
  Pairing pairing("is-live=true", "latency=20000000");
  const int start = pairing.now_in_milliseconds();
  pairing.map(start);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  pairing.guide(1, start + 10);
  EXPECT_EQ(Pairing::guide_of(pairing.pull()), 1);
  pairing.map(start + 60);
  EXPECT_EQ(Pairing::guide_of(pairing.pull()), 1);
  pairing.end("in");
  EXPECT_EQ(pairing.pull(), nullptr);
  EXPECT_EQ(pairing.error(), "");
}

TEST(JointPairing, ALiveGuideFlowsWhileTheMapIsLate) {
  Pairing pairing("is-live=true");
  const int start = pairing.now_in_milliseconds();
  for (int number = 1; number <= 12; ++number) pairing.guide(number, start + 2 * number);
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (gst_app_src_get_current_level_bytes(GST_APP_SRC(pairing.element("guide"))) > 0) {
    ASSERT_LT(std::chrono::steady_clock::now(), give_up) << "the guide is held up";
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  pairing.map(start + 13);
  pairing.map(start + 17);
  EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{6, 8}));
}

TEST(JointPairing, BothSizesMayChangeTogether) {
  Pairing pairing;
  for (const auto& [time, height] : {std::pair(0, 1), {100, 5}, {200, 2}})
    pairing.guide(height, time, height);
  for (const auto& [time, height] : {std::pair(0, 1), {50, 1}, {100, 5}, {150, 5}, {210, 2}})
    pairing.map(time, height);
  EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{1, 1, 5, 5, 2}));
  EXPECT_EQ(pairing.error(), "");
}

TEST(JointPairing, SizesThatDifferAreAnErrorThatNamesBoth) {
  Pairing pairing;
  pairing.guide(1, 0, 3);
  pairing.map(0, 2);
  EXPECT_NE(pairing.run().find("the map is 16x2, but the guide is 16x3"), std::string::npos)
      << pairing.error();
}

TEST(JointPairing, AGuideWithoutFramesIsAnError) {
  Pairing pairing;
  pairing.end("guide");
  pairing.map(0);
  EXPECT_NE(pairing.run().find("guide ended without a frame"), std::string::npos) << pairing.error();
}

TEST(JointPairing, AFlushDiscardsWaitingFramesAndStartsAnew) {
  Pairing pairing;
  pairing.guide(1, 500);
  pairing.map(500);
  pairing.pull();
  const guint32 number = gst_util_seqnum_next();
  for (const bool start : {true, false}) {
    for (const char* source : {"in", "guide"}) {
      GstEvent* event = start ? gst_event_new_flush_start() : gst_event_new_flush_stop(TRUE);
      gst_event_set_seqnum(event, number);
      gst_element_send_event(pairing.element(source), event);
    }
  }
  pairing.guide(2, 100);
  pairing.map(0);
  EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{2}));
}

TEST(JointPairing, LateFramesAreSkippedWithQos) {
  Pairing pairing("", "qos=true");
  pairing.guide(1, 0);
  pairing.map(0);
  pairing.pull();
  gst_pad_push_event(pairing.pad("out", "sink"),
                     gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 100 * GST_MSECOND, 0));
  for (const int time : {40, 80, 120}) pairing.map(time);
  const std::vector<SamplePtr> outputs = pairing.finish();
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(gst_sample_get_buffer(outputs[0].get())->pts, 120 * GST_MSECOND);
  EXPECT_EQ(pairing.messages(GST_MESSAGE_QOS).size(), 2U);
}

TEST(JointPairing, ASeekThatASourceCannotFollowIsRefused) {
  Pairing pairing;
  pairing.guide(1, 0);
  pairing.map(0);
  pairing.pull();
  EXPECT_FALSE(gst_element_seek_simple(pairing.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND));
  pairing.map(40);
  EXPECT_EQ(pairing.guides_until_the_end(), (Numbers{1}));
}

}  // namespace
}  // namespace cudaimage::test
