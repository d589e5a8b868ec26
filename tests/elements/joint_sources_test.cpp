// cudajointbilateral behind real sources: a camera's pool, and two demuxers in a loop.
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/elements/pipeline.hpp"

namespace cudaimage::test {
namespace {

TEST(JointSources, ACameraGetsItsBuffersBackWhileTheMapIsSilent) {
  constexpr guint kSide = 8, kBuffers = 4;
  const std::string caps = raw_caps(Format::GRAY8, kSide, kSide);
  const plugin::ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, kSide * kSide, kBuffers, kBuffers);
  ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), config) && gst_buffer_pool_set_active(pool.get(), TRUE));
  Pipeline pipeline(
      "appsrc name=in is-live=true ! cudajointbilateral name=filter ! fakesink"
      " appsrc name=camera is-live=true format=time ! filter.guide");
  pipeline.push(to_buffer(noise_picture(Format::GRAY8, kSide, kSide, 1)), caps);
  GstBufferPoolAcquireParams at_once{};
  at_once.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT;
  for (guint index = 0; index < 3 * kBuffers; ++index) {
    GstBuffer* frame = nullptr;
    ASSERT_TRUE(eventually([&] {
      return gst_buffer_pool_acquire_buffer(pool.get(), &frame, &at_once) == GST_FLOW_OK;
    })) << index;
    frame->pts = index * kFrameTime;
    pipeline.push(BufferPtr(frame), caps, "camera");
  }
  gst_buffer_pool_set_active(pool.get(), FALSE);
}

// matroskademux lets its laps overlap by a frame.
TEST(JointSources, EveryLapOfALoopGivesTheFirstLapsFrames) {
  constexpr size_t kFrames = 6;
  const std::string prefix = testing::TempDir() + "cudaimage-loop-" + std::to_string(getpid());
  std::string line = "cudajointbilateral name=filter radius=1 ! appsink name=out sync=false";
  for (const std::string pad : {"sink", "guide"}) {
    Pipeline("videotestsrc pattern=snow num-buffers=" + std::to_string(kFrames) + " ! " +
             raw_caps(Format::GRAY8, 16, 8) + " ! matroskamux ! filesink location=" + prefix + pad)
        .run();
    line += " filesrc location=" + prefix + pad + " ! matroskademux ! queue ! filter." + pad;
  }
  for (int round = 0; round < rounds(10); ++round) {
    Pipeline pipeline(line);
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    size_t laps_done = 0;
    for (const int flags : {GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT, +GST_SEEK_FLAG_SEGMENT, 0}) {
      ASSERT_TRUE(
          eventually([&] { return pipeline.messages(GST_MESSAGE_SEGMENT_DONE).size() == laps_done; }));
      ASSERT_TRUE(
          gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, static_cast<GstSeekFlags>(flags), 0));
      pipeline.play();
      ++laps_done;
    }
    const std::vector<SamplePtr> frames = pipeline.finish();
    ASSERT_EQ(frames.size(), 3 * kFrames) << pipeline.error();
    for (size_t index = kFrames; index < frames.size(); ++index)
      EXPECT_EQ(to_bytes(frames[index]), to_bytes(frames[index % kFrames])) << index;
  }
  for (const char* pad : {"sink", "guide"}) std::filesystem::remove(prefix + pad);
}

}  // namespace
}  // namespace cudaimage::test
