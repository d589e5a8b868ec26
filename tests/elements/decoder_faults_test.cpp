// cudajpegdec on bad input.
#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

class DecoderFaults : public testing::TestWithParam<Feed> {
 protected:
  const Bytes good = scene_jpeg(64, 48, 1);
  const Bytes cut_scan = slice(good, 0, (find_marker(good, marker::kSos) + good.size()) / 2);
  const Bytes cut_header = slice(good, 0, find_marker(good, marker::kDht) + 40);
  const Bytes headless = slice(good, find_marker(good, marker::kSos));

  static std::string line(const std::string& properties = "") {
    return decoder_line(properties, "RGBA", GetParam());
  }
  static std::vector<SamplePtr> feed(Pipeline& pipeline, const std::vector<Bytes>& buffers) {
    return feed_buffers(pipeline, buffers, GetParam());
  }
};

TEST_P(DecoderFaults, BadFramesCostOnlyThemselves) {
  Pipeline pipeline(line());
  const std::vector<SamplePtr> frames =
      feed(pipeline, {good, cut_scan, good, cut_header, good, headless, good});
  ASSERT_EQ(frames.size(), 5) << pipeline.error();
  for (const int index : {0, 2, 3, 4}) EXPECT_EQ(differs_from_libjpeg(frames[index], good), "");
  for (int index = 0; index < 5; ++index) EXPECT_EQ(corrupted(frames[index]), index == 1);
  EXPECT_EQ(sample(to_picture(frames[1]).view(), 1, 63, 47), 128);
  EXPECT_EQ(time_of(frames[4]), 6 * kFrameTime);
  EXPECT_EQ(pipeline.stat("dec", "damaged"), 1);
  EXPECT_EQ(pipeline.stat("dec", "dropped"), 2);

  const std::vector<MessagePtr> reports = pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-frame-error");
  ASSERT_EQ(reports.size(), 3);
  for (uint64_t report = 0; report < 3; ++report) {
    const GstStructure* details = gst_message_get_structure(reports[report].get());
    EXPECT_EQ(g_value_get_uint64(gst_structure_get_value(details, "input-index")), 2 * report + 1);
    EXPECT_EQ(g_value_get_uint64(gst_structure_get_value(details, "timestamp")),
              (2 * report + 1) * kFrameTime);
    EXPECT_STRNE(gst_structure_get_string(details, "cause"), "");
  }
}

TEST_P(DecoderFaults, PlaceholdersKeepOutputNAtInputN) {
  Pipeline pipeline(line("placeholders=true"));
  const std::vector<SamplePtr> frames =
      feed(pipeline, {headless, cut_header, good, headless, {}, good, headless});
  ASSERT_EQ(frames.size(), 7) << pipeline.error();
  for (size_t index = 0; index < frames.size(); ++index) {
    const bool stands_in = index != 2 && index != 5;
    EXPECT_EQ(corrupted(frames[index]), stands_in) << index;
    EXPECT_EQ(time_of(frames[index]), index * kFrameTime);
    if (!stands_in) continue;
    EXPECT_EQ(sample(to_picture(frames[index]).view(), 0, 63, 47), 128);
    EXPECT_EQ(sample(to_picture(frames[index]).view(), 3, 63, 47), 255);
  }
  EXPECT_EQ(pipeline.stat("dec", "dropped"), 5);
}

TEST_P(DecoderFaults, BadFramesAtTheStartTakeTheirTime) {
  Pipeline pipeline(line());
  EXPECT_EQ(time_of(feed(pipeline, {headless, cut_header, good}).at(0)), 2 * kFrameTime);
}

TEST_P(DecoderFaults, MaxErrorsCountsBadFramesInARow) {
  Pipeline patient(line("max-errors=2"));
  EXPECT_EQ(feed(patient, {good, cut_scan, cut_header, good, cut_scan, cut_scan, good}).size(), 6);
  EXPECT_EQ(patient.error(), "");
  Pipeline ended(line("max-errors=2"));
  feed(ended, {good, cut_scan, cut_header, cut_scan, good});
  EXPECT_NE(ended.run().find("max-errors"), std::string::npos);
}

TEST_P(DecoderFaults, DiscardsCorruptedFramesOnRequest) {
  Pipeline pipeline(line("discard-corrupted-frames=true idct-method=ifast"));
  EXPECT_EQ(feed(pipeline, {good, cut_scan, good}).size(), 2);
  EXPECT_EQ(pipeline.stat("dec", "frames"), 2);
}

TEST_P(DecoderFaults, AStreamWithoutAFrameNamesTheCause) {
  const size_t frame_header = find_marker(good, marker::kSof0);
  const auto changed = [&](size_t offset, const Bytes& bytes) {
    Bytes file = good;
    std::ranges::copy(bytes, file.data() + frame_header + offset);
    return file;
  };
  const std::vector<std::pair<Bytes, std::string>> cases = {
      {changed(4, {10}), "10-bit"},
      {changed(1, {0xCB}), "lossless"},
      {changed(1, {0xF7}), "JPEG-LS"},
      {changed(5, {0, 0}), "DNL"},
      {changed(5, {0xF0, 0, 0xF0, 0}), "max-pixels"},
      {text_bytes("\x89PNG and so on"), "not a JPEG"},
      {join({text_bytes("RIFF"), cut_header}), "not a JPEG"}};
  for (const auto& [file, cause] : cases) {
    Pipeline pipeline(line());
    EXPECT_TRUE(feed(pipeline, {file}).empty());
    EXPECT_NE(pipeline.run().find(cause), std::string::npos) << pipeline.error();
  }
}

TEST_P(DecoderFaults, AFrameOverTheLimitIsDroppedLikeAnyOther) {
  Pipeline pipeline(line("max-pixels=3072"));
  EXPECT_EQ(feed(pipeline, {good, scene_jpeg(65, 48, 2), good}).size(), 2);
  EXPECT_EQ(pipeline.stat("dec", "dropped"), 1);
  EXPECT_EQ(pipeline.error(), "");
}

INSTANTIATE_TEST_SUITE_P(, DecoderFaults, testing::Values(Feed::Stamped, Feed::Unstamped),
                         [](const auto& test) {
                           return test.param == Feed::Stamped ? "Stamped" : "Unstamped";
                         });

TEST(Decoder, AnEmptyFileIsAnError) {
  EXPECT_NE(Pipeline("filesrc location=/dev/null ! cudajpegdec ! fakesink").run().find("not a JPEG"),
            std::string::npos);
}

}  // namespace
}  // namespace cudaimage::test
