#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/expected_jpeg.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

constexpr const char* kJfifColors = ",colorimetry=1:4:0:0";
constexpr const char* kSink = " ! appsink name=out sync=false";

std::string caps_of(const Picture& picture, const std::string& more = kJfifColors) {
  const ImageView image = picture.view();
  return raw_caps(image.format, image.width, image.height, image.info().model == ColorModel::Yuv ? more : "");
}

std::string fault(const SamplePtr& sample, const Picture& picture, const EncodeOptions& settings = {}) {
  return sample ? file_difference(to_bytes(sample), expected_jpeg(picture.view(), settings)) : "no frame";
}

class Encoder : public testing::Test {
 protected:
  // `rest` follows the encoder: its properties, and perhaps further elements.
  void open(const std::string& rest = "") {
    pipeline_ = std::make_unique<Pipeline>("appsrc name=in ! cudajpegenc name=encoder " + rest + kSink);
  }

  SamplePtr encode(const Picture& picture, const std::string& more_caps = kJfifColors) {
    pipeline_->push(to_buffer(picture, frames_++), caps_of(picture, more_caps));
    return pipeline_->pull();
  }

  std::unique_ptr<Pipeline> pipeline_;
  int frames_ = 0;
};

TEST_F(Encoder, TakesEveryFormatAndSizeMidStream) {
  open();
  for (const Format format : kEightBitEncoderFormats) {
    const Picture picture = scene_picture(format, 1 + 7 * frames_, 1 + 3 * frames_);
    const SamplePtr sample = encode(picture);
    ASSERT_EQ(fault(sample, picture), "") << format_info(format).name << pipeline_->error();
    EXPECT_EQ(caps_field(sample, "width"), std::to_string(picture.view().width));
    EXPECT_EQ(caps_field(sample, "height"), std::to_string(picture.view().height));
  }
  EXPECT_EQ(pipeline_->stat("encoder", "frames"), kEightBitEncoderFormats.size());
  EXPECT_EQ(pipeline_->stat("encoder", "uploads"), on_cuda() ? kEightBitEncoderFormats.size() : 0);
  EXPECT_EQ(pipeline_->stat("encoder", "downloads"), 0U);
  EXPECT_EQ(pipeline_->stat("encoder", "cpu-fallbacks"), 0U);
}

TEST_F(Encoder, CapsDescribeTheFile) {
  open();
  const std::tuple<Format, const char*, const char*> cases[] = {
      {Format::NV12, "sYUV", "YCbCr-4:2:0"}, {Format::YUY2, "sYUV", "YCbCr-4:2:2"},
      {Format::Y444, "sYUV", "YCbCr-4:4:4"}, {Format::Y41B, "sYUV", "YCbCr-4:1:1"},
      {Format::BGRx, "sYUV", "YCbCr-4:2:0"}, {Format::GRAY8, "GRAY", "GRAYSCALE"}};
  for (const auto& [format, colorspace, sampling] : cases) {
    const SamplePtr sample = encode(scene_picture(format, 64, 48), ",colorimetry=bt709");
    EXPECT_EQ(caps_field(sample, "parsed"), "true");
    EXPECT_EQ(caps_field(sample, "sof-marker"), "0");
    EXPECT_EQ(caps_field(sample, "framerate"), "25/1");
    EXPECT_EQ(caps_field(sample, "colorspace"), colorspace);
    EXPECT_EQ(caps_field(sample, "sampling"), sampling);
    EXPECT_EQ(caps_field(sample, "colorimetry").substr(0, 4), "1:4:");
  }
}

TEST_F(Encoder, SettingsHoldFromTheNextFrame) {
  open("idct-method=ifast");
  const Picture picture = scene_picture(Format::GRAY8, 64, 48);
  const std::tuple<const char*, const char*, EncodeOptions> changes[] = {
      {"quality", "85", {}},
      {"quality", "0", {0}},
      {"quality", "100", {100}},
      {"subsampling", "422", {100, Subsampling::Yuv422}},
      {"restart-interval", "3", {100, Subsampling::Yuv422, 3}},
      {"optimize-huffman", "true", {100, Subsampling::Yuv422, 3, true}},
      {"progressive", "true", {100, Subsampling::Yuv422, 3, true, true}}};
  for (const auto& [property, value, settings] : changes) {
    pipeline_->set("encoder", property, value);
    const SamplePtr sample = encode(picture);
    ASSERT_EQ(fault(sample, picture, settings), "") << property << '=' << value;
    EXPECT_EQ(caps_field(sample, "sampling"),
              settings.subsampling == Subsampling::Auto ? "GRAYSCALE" : "YCbCr-4:2:2");
    EXPECT_EQ(caps_field(sample, "sof-marker"), settings.progressive ? "2" : "0");
  }
  EXPECT_EQ(pipeline_->stat("encoder", "cpu-fallbacks"), 0U);
}

TEST_F(Encoder, CapsWithoutColorimetryAreConvertedUnlessToldNotTo) {
  open();
  const Picture small = scene_picture(Format::I420, 64, 48, {ColorMatrix::Bt601, false});
  const Picture tall = scene_picture(Format::I420, 16, 720, {ColorMatrix::Bt709, false});
  EXPECT_EQ(fault(encode(small, ""), small), "");
  EXPECT_EQ(fault(encode(tall, ""), tall), "");
  pipeline_->set("encoder", "convert-color", "false");
  const SamplePtr passed = encode(tall, "");
  EXPECT_EQ(fault(passed, tall, {.convert_color = false}), "");
  EXPECT_EQ(caps_field(passed, "colorimetry"), "bt709");
}

TEST_F(Encoder, FollowsDownstreamSamplingWithFramesInFlight) {
  constexpr int kFrames = 24;
  open("async-depth=6 ! capsfilter name=filter caps=image/jpeg,sampling=YCbCr-4:4:4 ! identity name=switch");
  const auto ask_for_422 = [](GstPad*, GstPadProbeInfo*, gpointer pipeline) {
    static_cast<Pipeline*>(pipeline)->set("filter", "caps", "image/jpeg,sampling=YCbCr-4:2:2");
    return GST_PAD_PROBE_REMOVE;
  };
  gst_pad_add_probe(pipeline_->pad("switch", "src"), GST_PAD_PROBE_TYPE_BUFFER, ask_for_422, pipeline_.get(),
                    nullptr);
  const Picture picture = scene_picture(Format::RGB, 64, 48);
  for (int index = 0; index < kFrames; ++index) pipeline_->push(to_buffer(picture, index), caps_of(picture));
  const std::vector<SamplePtr> samples = pipeline_->finish();
  ASSERT_EQ(samples.size(), kFrames) << pipeline_->error();
  for (int index = 0; index < kFrames; ++index) {
    EXPECT_EQ(fault(samples[index], picture, {85, index == 0 ? Subsampling::Yuv444 : Subsampling::Yuv422}),
              "");
    EXPECT_EQ(gst_sample_get_buffer(samples[index].get())->pts, index * kFrameTime);
  }
}

TEST_F(Encoder, ConflictsAndOversizedFramesAreNamed) {
  open("subsampling=444 ! image/jpeg,sampling=YCbCr-4:2:0");
  EXPECT_FALSE(encode(scene_picture(Format::RGB, 64, 48)));
  EXPECT_NE(pipeline_->error().find("YCbCr-4:4:4"), std::string::npos) << pipeline_->error();
  EXPECT_NE(pipeline_->error().find("YCbCr-4:2:0"), std::string::npos);
  open();
  EXPECT_FALSE(encode(Picture(Format::GRAY8, 65501, 1)));
  EXPECT_NE(pipeline_->error().find("65501x1 is too large"), std::string::npos) << pipeline_->error();
}

TEST_F(Encoder, KeepsTimestampsFlagsAndMetas) {
  open();
  const Picture picture = scene_picture(Format::I420, 64, 48);
  BufferPtr input = to_buffer(picture, 7);
  GST_BUFFER_FLAG_SET(input.get(), GST_BUFFER_FLAG_CORRUPTED | GST_BUFFER_FLAG_DELTA_UNIT);
  gst_buffer_add_video_region_of_interest_meta(input.get(), "face", 1, 2, 3, 4);
  pipeline_->push(std::move(input), caps_of(picture));
  const SamplePtr sample = pipeline_->pull();
  GstBuffer* output = gst_sample_get_buffer(sample.get());
  EXPECT_EQ(output->pts, 7 * kFrameTime);
  EXPECT_EQ(output->duration, kFrameTime);
  EXPECT_TRUE(GST_BUFFER_FLAG_IS_SET(output, GST_BUFFER_FLAG_CORRUPTED));
  EXPECT_FALSE(GST_BUFFER_FLAG_IS_SET(output, GST_BUFFER_FLAG_DELTA_UNIT));
  EXPECT_TRUE(gst_buffer_get_meta(output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));
  EXPECT_FALSE(gst_buffer_get_video_meta(output));
}

TEST_F(Encoder, SkipsLateFramesOnRequest) {
  open("qos=true");
  const Picture picture = scene_picture(Format::I420, 64, 48);
  ASSERT_TRUE(encode(picture));
  gst_pad_send_event(pipeline_->pad("encoder", "src"),
                     gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 2 * kFrameTime, 0));
  for (int index : {1, 2, 50}) pipeline_->push(to_buffer(picture, index));
  const std::vector<SamplePtr> samples = pipeline_->finish();
  ASSERT_EQ(samples.size(), 1U);
  EXPECT_EQ(gst_sample_get_buffer(samples[0].get())->pts, 50 * kFrameTime);
  EXPECT_EQ(pipeline_->messages(GST_MESSAGE_QOS).size(), 2U);
}

TEST_F(Encoder, FlushingSeekRestartsCleanly) {
  Pipeline pipeline(std::string("videotestsrc pattern=ball num-buffers=400 ! video/x-raw,width=64,height=48,"
                                "framerate=25/1 ! cudajpegenc") +
                    kSink + " max-buffers=1");
  ASSERT_TRUE(pipeline.pull());
  for (int frame : {200, 10, 100}) {
    ASSERT_TRUE(
        gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, frame * kFrameTime));
    for (int next = frame; next < frame + 3; ++next) {
      const SamplePtr sample = pipeline.pull();
      ASSERT_TRUE(sample) << pipeline.error();
      EXPECT_EQ(gst_sample_get_buffer(sample.get())->pts, next * kFrameTime);
    }
  }
}

TEST_F(Encoder, SnapshotEndsAnEndlessStreamAfterOneFrame) {
  for (const char* source : {"videotestsrc", "videotestsrc ! jpegenc ! cudajpegdec async-depth=8"}) {
    Pipeline pipeline(source + std::string(" ! cudajpegenc snapshot=true") + kSink);
    EXPECT_EQ(pipeline.finish().size(), 1U) << source;
    EXPECT_EQ(pipeline.error(), "");
  }
}

TEST_F(Encoder, TakesFramesFromTheDecoderOnTheDevice) {
  const Bytes file = scene_jpeg(321, 241, 1);
  Pipeline pipeline(
      std::string("appsrc name=in ! cudajpegdec name=decoder ! queue ! cudajpegenc name=encoder") + kSink);
  pipeline.push(to_buffer(file, 0), "image/jpeg");
  EXPECT_EQ(fault(pipeline.pull(), reference_decode(file, Format::I420)), "") << pipeline.error();
  EXPECT_EQ(pipeline.stat("decoder", "downloads"), 0U);
  EXPECT_EQ(pipeline.stat("encoder", "uploads"), 0U);
}

TEST_F(Encoder, TakesCudaMemory) {
  if (!on_gpu()) GTEST_SKIP() << "needs a GPU, for the stock CUDA elements";
  const Picture picture = scene_picture(Format::NV12, 322, 242);
  Pipeline pipeline(std::string("appsrc name=in ! cudaupload ! cudajpegenc name=encoder") + kSink);
  pipeline.push(to_buffer(picture), caps_of(picture));
  EXPECT_EQ(fault(pipeline.pull(), picture), "") << pipeline.error();
  EXPECT_EQ(pipeline.stat("encoder", "uploads"), 0U);
}

TEST_F(Encoder, RtpCarriesThePixels) {
  for (const Format format : {Format::I420, Format::YUY2, Format::RGB}) {
    open("restart-interval=" + std::to_string(frames_) + " ! rtpjpegpay mtu=400 ! rtpjpegdepay");
    const Picture picture = scene_picture(format, 64, 48);
    const SamplePtr sample = encode(picture);
    ASSERT_TRUE(sample) << pipeline_->error();
    const Picture expected = reference_decode(expected_jpeg(picture.view()));
    EXPECT_EQ(difference(reference_decode(to_bytes(sample)).view(), expected.view()), "");
  }
}

TEST_F(Encoder, MuxersCarryTheFiles) {
  constexpr int kFrames = 3;
  const Picture picture = scene_picture(Format::I420, 64, 48);
  const std::string path = testing::TempDir() + "cudajpegenc-muxed-" + std::to_string(getpid());
  for (const std::string container : {"avi", "qt", "matroska", "multipart"}) {
    Pipeline writer("appsrc name=in ! cudajpegenc ! " + container + "mux ! filesink location=" + path);
    for (int index = 0; index < kFrames; ++index) writer.push(to_buffer(picture, index), caps_of(picture));
    writer.finish();
    ASSERT_EQ(writer.error(), "") << container;
    Pipeline reader("filesrc location=" + path + " ! " + container + "demux ! image/jpeg" + kSink);
    const std::vector<SamplePtr> samples = reader.finish();
    EXPECT_EQ(samples.size(), kFrames) << container << reader.error();
    for (const SamplePtr& sample : samples) EXPECT_EQ(fault(sample, picture), "") << container;
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace cudaimage::test
