// The caps that the elements agree on, and what they say when they cannot.
#include <gst/video/video.h>
#include <gtest/gtest.h>

#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

size_t errors_of(const Pipeline& pipeline, const char* name) {
  return std::ranges::count_if(pipeline.messages(GST_MESSAGE_ERROR), [&](const MessagePtr& message) {
    return message->src == GST_OBJECT(pipeline.element(name));
  });
}

TEST(Negotiation, FormatConstraintsTravelUpstream) {
  const Bytes file = scene_jpeg(30, 20, 1);
  for (const char* filters : {"cudamedian", "cudamedian ! cudadownscale factor=1"}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec ! ") + filters +
                      " ! video/x-raw,format=RGB ! appsink name=out");
    EXPECT_EQ(difference(to_picture(feed_buffers(pipeline, {file}).at(0)).view(),
                         naive_median(reference_decode(file)).view()),
              "");
  }
}

TEST(Negotiation, OutputCapsStateTheDefaultColorimetry) {
  Pipeline pipeline("appsrc name=in ! cudamedian ! appsink name=out");
  pipeline.push(to_buffer(Picture(Format::I420, 16, 720)), raw_caps(Format::I420, 16, 720));
  EXPECT_EQ(caps_field(pipeline.pull(), "colorimetry"), "bt709");
}

TEST(Negotiation, AFailureSaysWhyOnce) {
  const std::pair<std::string, const char*> cases[] = {
      {"cudamedian name=ours ! video/x-raw,format=RGB", "keeps the format"},
      {"cudadownscale name=ours width=4 ! video/x-raw,width=6", "conflict"}};
  for (const auto& [elements, cause] : cases) {
    Pipeline pipeline("appsrc name=in ! " + elements + " ! fakesink");
    for (int index = 0; index < 3; ++index) {
      pipeline.push(to_buffer(Picture(Format::I420, 16, 16), index), raw_caps(Format::I420, 16, 16));
    }
    EXPECT_NE(pipeline.run().find(cause), std::string::npos) << pipeline.error();
    gst_element_set_state(pipeline.get(), GST_STATE_READY);
    EXPECT_EQ(errors_of(pipeline, "ours"), 1) << elements;
  }
}

TEST(Negotiation, TheCpuBackendSaysThatItHasNoCudaMemory) {
  for (const std::string element : {"cudamedian", "cudadownscale", "jpegenc ! cudajpegdec"}) {
    Pipeline pipeline("videotestsrc ! " + element +
                      " backend=cpu ! video/x-raw(memory:CUDAMemory) ! fakesink");
    EXPECT_NE(pipeline.run().find("The CPU backend has no CUDAMemory"), std::string::npos)
        << pipeline.error();
  }
}

TEST(Negotiation, TheCpuBackendWouldRatherConvertThanFail) {
  for (const std::string element : {"cudadownscale", "jpegenc ! cudajpegdec"}) {
    Pipeline pipeline("videotestsrc ! video/x-raw,format=I420 ! " + element +
                      " backend=cpu ! video/x-raw(memory:CUDAMemory),format=I420;video/x-raw,format=RGB"
                      " ! appsink name=out sync=false max-buffers=1");
    EXPECT_EQ(to_picture(pipeline.pull()).layout().format, Format::RGB) << element;
  }
}

TEST(Negotiation, EveryMatrixAndRangeGivesVideoconvertsColours) {
  const Picture input = noise_picture(Format::Y444, 32, 8, 1);
  for (const int matrix :
       {GST_VIDEO_COLOR_MATRIX_FCC, GST_VIDEO_COLOR_MATRIX_BT709, GST_VIDEO_COLOR_MATRIX_BT601,
        GST_VIDEO_COLOR_MATRIX_SMPTE240M, GST_VIDEO_COLOR_MATRIX_BT2020}) {
    for (const int range : {GST_VIDEO_COLOR_RANGE_0_255, GST_VIDEO_COLOR_RANGE_16_235}) {
      const std::string caps =
          ",colorimetry=" + std::to_string(range) + ":" + std::to_string(matrix) + ":5:1";
      const Picture ours = filter_picture("cudadownscale factor=1 ! video/x-raw,format=RGB", input, caps);
      // At 8 bits, videoconvert's factors are too coarse to tell FCC from BT.601.
      const Picture theirs = filter_picture("videoconvert ! video/x-raw,format=AYUV64" + caps +
                                                " ! videoconvert dither=none ! video/x-raw,format=RGB",
                                            input, caps);
      EXPECT_EQ(difference(ours.view(), theirs.view(), 2), "") << caps;
    }
  }
}

}  // namespace
}  // namespace cudaimage::test
