// Frames of more than 8 bits, from the decoder on.
#include "tests/elements/decoding.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/deep_jpeg.hpp"
#include "tests/support/hard_jpeg.hpp"

namespace cudaimage::test {
namespace {

TEST(DeepFrames, EachKindOfFileKeepsItsFormatThroughFilters) {
  const Picture image = scene_picture(Format::RGBA64_LE, 34, 22);
  const Bytes grey = reference_encode(scene_picture(Format::GRAY8, 34, 22).view());
  const std::pair<Bytes, const char*> files[] = {
      {with_twelve_bits(grey), "GRAY16_LE"},
      {with_twelve_bits(scene_jpeg(34, 22, 1)), "I420_12LE"},
      {scene_jpeg(34, 22, 1, {.progressive = true}), "I420"},
      {lossless_jpeg(image.view(), {.precision = 9}), "GRAY16_LE"},
      {lossless_jpeg(image.view(), {.components = 3}), "RGBA64_LE"},
      {lossless_jpeg(image.view(), {.precision = 8}), "GRAY8"},
      {lossless_jpeg(image.view(), {.components = 3, .precision = 2}), "RGB"},
  };
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec name=dec ! cudamedian ! cudamedian ! cudadownscale factor=2 ! cudamedian"
      " ! cudamedian ! appsink name=out sync=false");
  int index = 0;
  for (const auto& file : files) pipeline.push(to_buffer(file.first, index++), kJpegCaps);
  const std::vector<SamplePtr> frames = pipeline.finish();
  ASSERT_EQ(frames.size(), std::size(files)) << pipeline.error();
  for (size_t at = 0; at < frames.size(); ++at) EXPECT_EQ(caps_field(frames[at], "format"), files[at].second);
  EXPECT_EQ(pipeline.stat("dec", "cpu-fallbacks"), 0);
}

TEST(DeepFrames, SamplesFillTheTopBitsUnlessTheyAreWantedAsTheyAre) {
  const Picture image = painted(Format::GRAY16_LE, 8, 8, [](int, int, int) { return 0xABC0; });
  const Bytes file = lossless_jpeg(image.view(), {.precision = 12});
  for (const auto& [properties, value] : {std::pair("", 0xABC0), {"scale-samples=false", 0xABC}}) {
    Pipeline pipeline(decoder_line(properties, ""));
    EXPECT_EQ(sample(to_picture(feed_buffers(pipeline, {file}).at(0)).view(), 0, 7, 7), value);
  }
}

TEST(DeepFrames, AnEightBitFileStaysSoWhileItMay) {
  Pipeline pipeline(decoder_line("", "{I420_12LE,RGBA64_LE,BGR}"));
  EXPECT_EQ(caps_field(feed_buffers(pipeline, {scene_jpeg(16, 16, 1)}).at(0), "format"), "BGR");
}

TEST(DeepFrames, PassTheWholeJobOnTheDeviceAndLookLikeTheirTwins) {
  const Bytes twin = scene_jpeg(96, 64, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! cudamedian name=median ! cudabilateral name=bilateral"
      " ! cudadownscale name=scale width=48 ! cudajpegenc name=encoder quality=100 ! appsink name=out "
      "sync=false");
  const std::vector<SamplePtr> files = feed_buffers(pipeline, {twin, with_twelve_bits(twin)});
  ASSERT_EQ(files.size(), 2) << pipeline.error();
  EXPECT_EQ(difference(reference_decode(to_bytes(files[1]), Format::I420).view(),
                       reference_decode(to_bytes(files[0]), Format::I420).view(), 5),
            "");
  for (const char* name : {"median", "bilateral", "scale", "encoder"})
    EXPECT_EQ(pipeline.stat(name, "uploads") + pipeline.stat(name, "downloads"), 0) << name;
}

TEST(DeepFrames, AFlushAmongTheHardestFilesCostsNoLaterOne) {
  Pipeline pipeline(decoder_line());
  int index = 0;
  const int side = full_size_run() ? 640 : 32;
  for (const HardFile& file : hard_files(side, side))
    pipeline.push(to_buffer(file.bytes, index++), kJpegCaps);
  ASSERT_TRUE(pipeline.pull());
  gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
  gst_element_send_event(pipeline.element("in"), gst_event_new_flush_start());
  gst_element_send_event(pipeline.element("in"), gst_event_new_flush_stop(TRUE));
  const Bytes good = scene_jpeg(48, 32, 1, {.progressive = true});
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, {good});
  ASSERT_FALSE(frames.empty()) << pipeline.error();
  EXPECT_EQ(differs_from_libjpeg(frames.back(), good), "");
  EXPECT_EQ(pipeline.stat("dec", "dropped"), 0);
}

}  // namespace
}  // namespace cudaimage::test
