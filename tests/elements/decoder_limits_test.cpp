// Streams that would take the decoder's memory, or the application's bus, without end.
#include <atomic>

#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

constexpr const char* kParsedCaps = "image/jpeg,framerate=25/1,parsed=true";

TEST(DecoderLimits, AFloodOfBadFramesGivesFewWarningsAndEveryReport) {
  const Bytes good = scene_jpeg(32, 16, 1);
  std::vector<Bytes> input(302, slice(good, 0, 100));
  input.front() = input.back() = good;
  Pipeline pipeline(decoder_line());
  const gint64 start = g_get_monotonic_time();
  EXPECT_EQ(feed_buffers(pipeline, input, Feed::Stamped, kParsedCaps).size(), 2);
  const gint64 seconds = (g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND;
  const size_t warnings = pipeline.messages(GST_MESSAGE_WARNING).size();
  EXPECT_GE(warnings, 10);
  EXPECT_LE(warnings, 11 + seconds);  // one may say that there is no GPU
  EXPECT_EQ(pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-frame-error").size(), 300);
}

TEST(DecoderLimits, PlaceholdersWaitForASizeUpToALimit) {
  Pipeline pipeline(decoder_line("placeholders=true"));
  feed_buffers(pipeline, std::vector<Bytes>(10'001, text_bytes("no picture")), Feed::Stamped, kParsedCaps);
  EXPECT_NE(pipeline.error().find("none of the first 10000 inputs"), std::string::npos) << pipeline.error();
}

TEST(DecoderLimits, ScanDataFarBeyondThePicturesNeedsCostsOnlyItsFrame) {
  const Bytes good = scene_jpeg(16, 16, 1);
  const Bytes swollen = inserted(good, good.size() - 2, Bytes(size_t{20} << 20, 0x55));
  Pipeline pipeline(decoder_line());
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, {swollen, good});
  ASSERT_EQ(frames.size(), 1);
  EXPECT_EQ(differs_from_libjpeg(frames[0], good), "");
  const std::vector<MessagePtr> reports = pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-frame-error");
  ASSERT_EQ(reports.size(), 1);
  const std::string cause = gst_structure_get_string(gst_message_get_structure(reports[0].get()), "cause");
  EXPECT_NE(cause.find("past the limit"), std::string::npos) << cause;
}

// A pipe's reads fill only a little of each block that fdsrc allocates.
TEST(DecoderLimits, ASourcesNearlyEmptyBlocksAreNotKept) {
  constexpr int kPieces = 40;
  const Bytes file = scene_jpeg(160, 120, 1);
  std::atomic<int> released = 0;
  Pipeline pipeline(decoder_line("", "RGB", Feed::Unstamped));
  const std::vector<Bytes> pieces = cut_into(slice(file, 0, file.size() - 2), file.size() / kPieces);
  for (const Bytes& piece : pieces) {
    BufferPtr block(gst_buffer_new_allocate(nullptr, size_t{1} << 20, nullptr));
    gst_buffer_set_size(block.get(),
                        static_cast<gssize>(gst_buffer_fill(block.get(), 0, piece.data(), piece.size())));
    gst_mini_object_weak_ref(
        GST_MINI_OBJECT(gst_buffer_peek_memory(block.get(), 0)),
        [](gpointer count, GstMiniObject*) { ++*static_cast<std::atomic<int>*>(count); }, &released);
    pipeline.push(std::move(block), kJpegCaps);
  }
  EXPECT_TRUE(eventually([&] { return released >= std::ssize(pieces) - 2; })) << released;
  pipeline.push(to_buffer(slice(file, file.size() - 2)));
  EXPECT_EQ(differs_from_libjpeg(pipeline.finish().at(0), file), "");
}

}  // namespace
}  // namespace cudaimage::test
