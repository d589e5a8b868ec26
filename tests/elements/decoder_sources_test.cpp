// Streams as scanners, cameras and containers really send them.
#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

class DecoderSources : public testing::TestWithParam<Feed> {
 protected:
  void expect_pictures(const std::vector<Bytes>& input, const std::vector<Bytes>& clean,
                       const std::string& more_caps = "") {
    Pipeline pipeline(decoder_line("max-errors=0", "RGB", GetParam()));
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, input, GetParam(), kJpegCaps + more_caps);
    ASSERT_EQ(frames.size(), clean.size()) << pipeline.error();
    for (size_t index = 0; index < clean.size(); ++index)
      EXPECT_EQ(differs_from_libjpeg(frames[index], clean[index]), "") << index;
  }

  static Bytes abbreviated(const Bytes& file) {
    return without_segments(without_segments(file, marker::kDqt), marker::kDht);
  }

  const Bytes good = scene_jpeg(48, 40, 1);
};

TEST_P(DecoderSources, TablesHoldForTheFramesThatLackThem) {
  const Bytes first = scene_jpeg(48, 40, 2, {.quality = 40, .optimize = true}),
              coarse = scene_jpeg(48, 40, 3, {.quality = 20});
  expect_pictures({first, abbreviated(first), coarse, abbreviated(coarse), abbreviated(coarse)},
                  {first, first, coarse, coarse, coarse});
  const Bytes tables = join({slice(without_segments(first, marker::kSof0), 0,
                                   find_marker(without_segments(first, marker::kSof0), marker::kSos)),
                             {marker::kPrefix, marker::kEoi}});
  expect_pictures({tables, abbreviated(first), good, join({tables, abbreviated(first)})},
                  {first, good, first});
}

TEST_P(DecoderSources, AnotherPicturesTablesAreNotBorrowed) {
  Bytes one_table_lost = good;
  one_table_lost[find_marker(good, marker::kDqt) + 1] = 0xE5;
  for (const Bytes& broken :
       {abbreviated(scene_jpeg(32, 40, 1)), with_exif(abbreviated(good), 1), one_table_lost}) {
    Pipeline pipeline(decoder_line("", "RGB", GetParam()));
    EXPECT_EQ(feed_buffers(pipeline, {good, broken}, GetParam()).size(), 1);
    EXPECT_EQ(pipeline.stat("dec", "dropped"), 1);
  }
}

TEST_P(DecoderSources, ADnlMarkerGivesOrCorrectsTheHeight) {
  for (const int stated : {0, 65535, 4000}) {
    const Bytes clean = scene_jpeg(48, 40, 1, {.restart_interval = stated == 4000 ? 2 : 0});
    Bytes file = inserted(clean, clean.size() - 2, {marker::kPrefix, marker::kDnl, 0, 4, 0, 40});
    file[find_marker(file, marker::kSof0) + 5] = stated >> 8;
    file[find_marker(file, marker::kSof0) + 6] = stated;
    expect_pictures({file}, {clean});
  }
}

TEST_P(DecoderSources, WhatIsSaidTwiceOrBesidesCostsNothing) {
  const size_t header = find_marker(good, marker::kSof0);
  expect_pictures({inserted(good, 0, slice(good, 0, 2)), inserted(good, 2, {0, 1, 2}),
                   inserted(good, header, slice(good, header, segment_end(good, header)))},
                  {good, good, good});
}

TEST_P(DecoderSources, FramesSomewhatShorterThanTheCapsAreNoFields) {
  expect_pictures({good, good}, {good, good}, ",width=48,height=48");
  Pipeline pipeline(decoder_line("", "RGB", Feed::Unstamped));
  EXPECT_EQ(
      feed_buffers(pipeline, {join({good, good})}, Feed::Unstamped, "image/jpeg,width=48,height=56").size(),
      2);
}

INSTANTIATE_TEST_SUITE_P(, DecoderSources, testing::Values(Feed::Stamped, Feed::Unstamped),
                         [](const auto& test) {
                           return test.param == Feed::Stamped ? "Stamped" : "Unstamped";
                         });

TEST(Decoder, AnImpossibleDensityMeansSquarePixels) {
  Bytes file = scene_jpeg(16, 16, 1);
  file[find_marker(file, marker::kApp0) + 12] = 1;  // 257 across, 1 down
  Pipeline pipeline(decoder_line());
  EXPECT_EQ(caps_field(feed_buffers(pipeline, {file}).at(0), "pixel-aspect-ratio"), "1/1");
}

TEST(Decoder, KeepsTheContainersFieldsThroughTheEncoder) {
  for (const char* more : {"", " ! cudajpegenc"}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec") + more + " ! appsink name=out");
    const SamplePtr frame =
        std::move(feed_buffers(pipeline, {scene_jpeg(16, 16, 1)}, Feed::Stamped,
                               "image/jpeg,interlace-mode=interleaved,field-order=bottom-field-first")
                      .at(0));
    EXPECT_EQ(caps_field(frame, "interlace-mode"), "interleaved");
    EXPECT_EQ(caps_field(frame, "field-order"), "bottom-field-first");
  }
}

TEST(Decoder, TheFirstOfTwoFieldsIsTheBottomOneIfTheCapsSaySo) {
  const Bytes first = scene_jpeg(16, 8, 1), second = scene_jpeg(16, 8, 2);
  Pipeline pipeline(decoder_line());
  const Picture woven = to_picture(
      feed_buffers(pipeline, {join({first, second})}, Feed::Stamped,
                   "image/jpeg,width=16,height=16,interlace-mode=interleaved,field-order=bottom-field-first")
          .at(0));
  for (int y = 0; y < 16; ++y)
    EXPECT_EQ(sample(woven.view(), 1, 5, y),
              sample(reference_decode(y % 2 ? first : second).view(), 1, 5, y / 2));
}

TEST(Decoder, FieldsOfWholeMcusAreCutToTheCapsHeight) {
  const Bytes field = scene_jpeg(16, 32, 1);
  Pipeline pipeline(decoder_line());
  EXPECT_EQ(caps_field(
                feed_buffers(pipeline, {join({field, field})}, Feed::Stamped, "image/jpeg,width=16,height=48")
                    .at(0),
                "height"),
            "48");
}

TEST(Decoder, AnApplicationsBuffersAreSeparatePhotos) {
  Pipeline pipeline("appsrc name=in format=bytes size=99999 ! cudajpegdec ! appsink name=out");
  EXPECT_EQ(
      feed_buffers(pipeline, {with_exif(scene_jpeg(32, 32, 1), 1), scene_jpeg(8, 8, 1)}, Feed::Unstamped)
          .size(),
      2);
}

TEST(Decoder, WarnsOfADamagedFrame) {
  const Bytes good = scene_jpeg(48, 40, 1);
  Pipeline pipeline(decoder_line(on_cuda() ? "" : "backend=cpu"));
  feed_buffers(pipeline, {good, slice(good, 0, good.size() - 100)});
  EXPECT_EQ(pipeline.messages(GST_MESSAGE_WARNING).size(), 1);
}

TEST(Decoder, GivesWhatIsLinkedBehindDecodebinItsFormat) {
  const plugin::ObjectPtr<GstPluginFeature> factory(
      GST_PLUGIN_FEATURE(gst_element_factory_find("cudajpegdec")));
  gst_plugin_feature_set_rank(factory.get(), GST_RANK_PRIMARY + 10);
  const Bytes file = scene_jpeg(48, 40, 1, {.sampling = {{{2, 1}, {1, 1}, {1, 1}}}});
  for (const std::string format : {"I420", "RGB", ""}) {
    Pipeline pipeline("appsrc name=in ! decodebin ! " +
                      (format.empty() ? "" : "video/x-raw,format=" + format + " ! ") + "appsink name=out");
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, {file, file, file});
    ASSERT_EQ(frames.size(), 3) << pipeline.error();
    EXPECT_EQ(caps_field(frames[0], "format"), format.empty() ? "Y42B" : format);
    if (format == "I420") continue;
    EXPECT_EQ(differs_from_libjpeg(frames[0], file, format == "RGB" ? Format::RGB : Format::Y42B), "");
  }
  gst_plugin_feature_set_rank(factory.get(), GST_RANK_MARGINAL);
}

}  // namespace
}  // namespace cudaimage::test
