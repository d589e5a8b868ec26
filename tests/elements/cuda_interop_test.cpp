// The choice of backend, contexts, and GStreamer's own CUDA elements as neighbours.
#include "tests/elements/cuda_context.hpp"
#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

ContextPtr give_new_context(GstElement* element) {
  gst_cuda_load_library();
  ContextPtr context(gst_cuda_context_new(0));
  gst_element_set_context(element,
                          plugin::MiniPtr<GstContext>(gst_context_new_cuda_context(context.get())).get());
  return context;
}

bool in_cuda_memory(const SamplePtr& frame) {
  return gst_memory_is_type(gst_buffer_peek_memory(gst_sample_get_buffer(frame.get()), 0),
                            GST_CUDA_MEMORY_TYPE_NAME);
}

TEST(Backend, AutoWarnsOnceWithoutAGpu) {
  Pipeline pipeline(
      "videotestsrc num-buffers=1 ! cudamedian backend=auto ! cudamedian backend=auto ! fakesink");
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.messages(GST_MESSAGE_WARNING).size(), has_gpu() ? 0 : 1);
}

TEST(Backend, CudaNamesWhatIsMissing) {
  Pipeline pipeline("videotestsrc num-buffers=1 ! cudamedian backend=cuda cuda-device-id=99 ! fakesink");
  EXPECT_NE(pipeline.run().find(has_gpu() ? "no CUDA device 99" : "driver"), std::string::npos)
      << pipeline.error();
}

class CudaInterop : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_cuda()) GTEST_SKIP() << "needs CUDA";
  }
};

class StockCudaElements : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_gpu()) GTEST_SKIP() << "needs a GPU";
  }
};

TEST_F(StockCudaElements, StockUploadAndDownloadWork) {
  for (const Format format :
       {Format::I420, Format::YV12, Format::NV12, Format::Y42B, Format::RGB, Format::RGBA, Format::RGBP}) {
    for (const int height : {32, 33}) {
      const Picture input = noise_picture(format, 70, height, height);
      const std::string elements = "cudaupload ! video/x-raw(memory:CUDAMemory) ! cudamedian ! cudadownload";
      EXPECT_EQ(difference(filter_picture(elements, input).view(), naive_median(input).view()), "");
    }
  }
}

TEST_F(StockCudaElements, NoRawFrameCrossesTheBusBetweenStockElements) {
  Pipeline pipeline(
      "videotestsrc num-buffers=5 ! video/x-raw,format=NV12 ! cudaupload name=up ! cudamedian name=median ! "
      "cudadownload ! fakesink");
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.stat("median", "frames"), 5);
  EXPECT_EQ(pipeline.stat("median", "uploads"), 0);
  EXPECT_EQ(pipeline.stat("median", "downloads"), 0);
  Pipeline encoding(
      "videotestsrc num-buffers=5 ! video/x-raw,format=NV12 ! cudaupload ! cudajpegenc name=enc ! fakesink");
  EXPECT_EQ(encoding.run(), "");
  EXPECT_EQ(encoding.stat("enc", "uploads"), 0);
  EXPECT_EQ(context_of(pipeline, "up"), context_of(pipeline, "median"));
}

TEST_F(StockCudaElements, TheCpuBackendReadsCudaMemoryOnlyWhenItMust) {
  const Picture input = noise_picture(Format::I420, 70, 33, 1);
  for (const bool insists : {false, true}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudaupload ! ") +
                      (insists ? "video/x-raw(memory:CUDAMemory) ! " : "") +
                      "cudamedian name=median backend=cpu ! appsink name=out");
    pipeline.push(to_buffer(input), raw_caps(Format::I420, 70, 33));
    EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(input).view()), "");
    EXPECT_EQ(pipeline.stat("median", "downloads"), insists ? 1 : 0);
  }
  Pipeline encoding(
      "videotestsrc num-buffers=2 ! cudaupload ! video/x-raw(memory:CUDAMemory),format=NV12"
      " ! cudajpegenc name=encoder backend=cpu ! fakesink");
  EXPECT_EQ(encoding.run(), "");
  EXPECT_EQ(encoding.stat("encoder", "frames"), 2);
}

TEST_F(CudaInterop, CudaMemoryOfOddHeightSurvivesACpuMap) {
  const Bytes file = scene_jpeg(70, 33, 1);
  Pipeline pipeline("appsrc name=in ! cudajpegdec ! video/x-raw(memory:CUDAMemory) ! appsink name=out");
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, {file});
  EXPECT_TRUE(in_cuda_memory(frames.at(0)));
  EXPECT_EQ(differs_from_libjpeg(frames[0], file, Format::I420), "");
}

TEST_F(StockCudaElements, ASinkForAnythingGetsPlainBytesUnlessABranchInsists) {
  const Bytes file = scene_jpeg(70, 32, 1);
  for (const bool insists : {false, true}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec ! tee name=split split. ! queue ! appsink "
                                  "name=out split. ! queue ! ") +
                      (insists ? "video/x-raw(memory:CUDAMemory) ! " : "") + "cudadownload ! fakesink");
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, {file});
    EXPECT_EQ(in_cuda_memory(frames.at(0)), insists);
    EXPECT_EQ(differs_from_libjpeg(frames[0], file, Format::I420), "");
  }
}

TEST_F(StockCudaElements, ATeeFeedsOneOfThemAndOneOfOursOnTheDevice) {
  const Bytes file = scene_jpeg(70, 32, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec name=dec ! tee name=split split. ! queue ! cudadownload ! video/x-raw !"
      " appsink name=out split. ! queue ! cudajpegenc name=enc ! fakesink");
  EXPECT_EQ(differs_from_libjpeg(feed_buffers(pipeline, {file}).at(0), file, Format::I420), "");
  EXPECT_EQ(pipeline.stat("dec", "downloads"), 0);
  EXPECT_EQ(pipeline.stat("enc", "uploads"), 0);
}

TEST_F(CudaInterop, ATeeFeedsAnyCudaConsumerAndOneOfOursOnTheDevice) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec name=dec ! tee name=split split. ! queue ! cudajpegenc name=enc ! "
      "fakesink"
      " split. ! queue ! appsink name=out caps=\"video/x-raw;video/x-raw(memory:CUDAMemory)\"");
  EXPECT_TRUE(in_cuda_memory(feed_buffers(pipeline, {scene_jpeg(70, 32, 1)}).at(0)));
  EXPECT_EQ(pipeline.stat("dec", "downloads"), 0);
  EXPECT_EQ(pipeline.stat("enc", "uploads"), 0);
}

TEST_F(CudaInterop, PipelinesShareAContextUnlessTheApplicationSuppliesOne) {
  const std::string line = "videotestsrc num-buffers=2 ! cudamedian name=median ! fakesink";
  Pipeline first(line), second(line), third(line);
  const ContextPtr own = give_new_context(third.get());
  EXPECT_EQ(first.run() + second.run() + third.run(), "");
  EXPECT_NE(context_of(first, "median"), nullptr);
  EXPECT_EQ(context_of(first, "median"), context_of(second, "median"));
  EXPECT_EQ(context_of(third, "median"), own);
}

TEST_F(CudaInterop, AFrameFromAnotherContextIsStillRight) {
  const Picture input = noise_picture(Format::I420, 70, 33, 1);
  for (const char* link : {"", "video/x-raw(memory:CUDAMemory) ! "}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudamedian name=first ! ") + link +
                      "cudamedian name=second ! appsink name=out");
    gst_element_set_state(pipeline.element("second"), GST_STATE_PAUSED);
    const ContextPtr own = give_new_context(pipeline.element("first"));
    pipeline.push(to_buffer(input), raw_caps(Format::I420, 70, 33));
    EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(naive_median(input)).view()), "");
    EXPECT_NE(context_of(pipeline, "first"), context_of(pipeline, "second"));
  }
}

}  // namespace
}  // namespace cudaimage::test
