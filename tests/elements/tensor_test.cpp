// cudatensor in a pipeline. tests/python/test_tensor.py compares its values with Pillow's.
#include <gtest/gtest.h>

#include "tests/elements/cuda_context.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test::tensors {
namespace {

constexpr const char* kJpeg = "image/jpeg,parsed=true,framerate=25/1";
constexpr size_t kSlotBytes = size_t{3} * 32 * 16;

// Files of 32x16 go into such a tensor as they are.
std::string line(const std::string& properties, const std::string& before = "") {
  return "appsrc name=in ! " + before + "cudatensor name=tensor width=32 height=16 layout=nhwc type=uint8 " +
         properties + " ! appsink name=out sync=false";
}

Bytes file(unsigned seed) { return scene_jpeg(32, 16, seed); }

Bytes slot_of(const Bytes& file) {
  const Picture tight(ImageLayout::aligned(Format::RGB, 32, 16, 1));
  copy_on_host(tight.view(), reference_decode(file).view());
  return {tight.bytes().begin(), tight.bytes().begin() + kSlotBytes};
}

Bytes slot_in(const SamplePtr& sample, size_t index) {
  const Bytes all = to_bytes(sample);
  const auto slot = std::span(all).subspan(index * kSlotBytes, kSlotBytes);
  return {slot.begin(), slot.end()};
}

const GstStructure* meta_of(const SamplePtr& sample) {
  return gst_custom_meta_get_structure(
      gst_buffer_get_custom_meta(gst_sample_get_buffer(sample.get()), "GstCudaImageTensorMeta"));
}

int count_of(const SamplePtr& sample) {
  return g_value_get_int(gst_structure_get_value(meta_of(sample), "count"));
}

std::string slot_field(const SamplePtr& sample, unsigned index, const char* name) {
  const GValue* slot = gst_value_array_get_value(gst_structure_get_value(meta_of(sample), "slots"), index);
  const GValue* value = gst_structure_get_value(gst_value_get_structure(slot), name);
  return G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value)
                                     : plugin::take_string(gst_value_serialize(value));
}

TEST(TensorElement, FillsBatchesInOrderAndZeroesWhatIsLeft) {
  constexpr int kBatch = 40, kFiles = 83;
  Pipeline pipeline(line("batch=40"));
  for (int index = 0; index < kFiles; ++index) pipeline.push(to_buffer(file(index), index), kJpeg);
  const std::vector<SamplePtr> batches = pipeline.finish();
  ASSERT_EQ(batches.size(), 3U) << pipeline.error();
  EXPECT_EQ(plugin::to_string(gst_sample_get_caps(batches[0].get())),
            "tensor/strided, dims=(int)< 40, 16, 32, 3 >, dims-order=(string)row-major, type=(string)uint8");
  for (int index = 0; index < 3 * kBatch; ++index)
    EXPECT_EQ(slot_in(batches[index / kBatch], index % kBatch),
              index < kFiles ? slot_of(file(index)) : Bytes(kSlotBytes))
        << index;
  EXPECT_EQ(count_of(batches[2]), 3);
  EXPECT_EQ(slot_field(batches[2], 1, "input-index"), "81");
  EXPECT_EQ(slot_field(batches[2], 1, "timestamp"), std::to_string(81 * kFrameTime));
  EXPECT_EQ(gst_sample_get_buffer(batches[1].get())->pts, kBatch * kFrameTime);
  EXPECT_EQ(gst_sample_get_buffer(batches[1].get())->duration, kBatch * kFrameTime);
}

TEST(TensorElement, ABadFileIsNamedInItsSlot) {
  Pipeline pipeline(line("batch=4 max-pixels=1000"));
  for (const Bytes& input : {file(0), Bytes(100, 7), scene_jpeg(40, 40, 1), file(3)})
    pipeline.push(to_buffer(input), kJpeg);
  const std::vector<SamplePtr> batches = pipeline.finish();
  ASSERT_EQ(batches.size(), 1U) << pipeline.error();
  EXPECT_EQ(slot_in(batches[0], 1), Bytes(kSlotBytes));
  EXPECT_EQ(slot_in(batches[0], 2), Bytes(kSlotBytes));
  EXPECT_EQ(slot_in(batches[0], 3), slot_of(file(3)));
  EXPECT_EQ(slot_field(batches[0], 0, "cause"), "");
  EXPECT_TRUE(slot_field(batches[0], 1, "cause").starts_with("not a JPEG"));
  EXPECT_NE(slot_field(batches[0], 2, "cause").find("40x40"), std::string::npos);
  EXPECT_EQ(pipeline.messages(GST_MESSAGE_ELEMENT, "cudaimage-frame-error").size(), 2U);
  EXPECT_EQ(pipeline.stat("tensor", "dropped"), 2U);
}

TEST(TensorElement, TheMetaSaysWhereThePictureLies) {
  const auto place = [](const std::string& properties) {
    Pipeline pipeline(line(properties));
    pipeline.push(to_buffer(scene_jpeg(64, 64, 1)), kJpeg);
    const SamplePtr batch = pipeline.pull();
    std::string text;
    for (const char* name : {"input-width", "input-height", "x", "y", "width", "height"})
      text += slot_field(batch, 0, name) + " ";
    return text;
  };
  EXPECT_EQ(place("fit=stretch"), "64 64 0 0 32 16 ");
  EXPECT_EQ(place("fit=pad"), "64 64 8 0 16 16 ");
  EXPECT_EQ(place("fit=cover"), "64 64 0 -8 32 32 ");
  EXPECT_EQ(place("resize-short=40"), "64 64 -4 -12 40 40 ");
}

TEST(TensorElement, TakesTheDecodersFramesOnTheDevice) {
  Pipeline pipeline(line("batch=2", "cudajpegdec name=dec ! "));
  for (int index = 0; index < 2; ++index) pipeline.push(to_buffer(file(index), index), kJpeg);
  const SamplePtr batch = pipeline.pull();
  ASSERT_TRUE(batch) << pipeline.error();
  EXPECT_EQ(pipeline.stat("dec", "downloads") + pipeline.stat("tensor", "uploads") +
                pipeline.stat("tensor", "downloads"),
            0U);
  EXPECT_EQ(slot_in(batch, 1), slot_of(file(1)));
}

TEST(TensorElement, FilesAndFramesShareABatch) {
  Pipeline pipeline(line("batch=3"));
  pipeline.push(to_buffer(file(0), 0), kJpeg);
  pipeline.push(to_buffer(reference_decode(file(1)), 1), raw_caps(Format::RGB, 32, 16));
  pipeline.push(to_buffer(file(2), 2), kJpeg);
  const SamplePtr batch = pipeline.pull();
  ASSERT_TRUE(batch) << pipeline.error();
  for (unsigned index = 0; index < 3; ++index)
    EXPECT_EQ(slot_in(batch, index), slot_of(file(index))) << index;
}

TEST(TensorElement, AnUnfilledBatchLeavesAfterItsTimeout) {
  Pipeline pipeline(line("batch=8 batch-timeout=20000000"));
  for (int index = 0; index < 3; ++index) {
    pipeline.push(to_buffer(file(index), index), kJpeg);
    const SamplePtr batch = pipeline.pull();
    ASSERT_TRUE(batch) << pipeline.error();
    EXPECT_EQ(count_of(batch), 1);
    EXPECT_EQ(slot_in(batch, 0), slot_of(file(index)));
    EXPECT_EQ(slot_in(batch, 7), Bytes(kSlotBytes));
  }
  pipeline.push(to_buffer(file(3), 3));  // the pipeline stops with the alarm set
}

TEST(TensorElement, AFlushDropsTheOpenBatch) {
  Pipeline pipeline(
      "videotestsrc ! video/x-raw,width=32,height=16,framerate=25/1"
      " ! cudatensor width=8 height=8 batch=3 ! appsink name=out sync=false max-buffers=1");
  ASSERT_TRUE(pipeline.pull());
  ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 10 * kFrameTime));
  const SamplePtr batch = pipeline.pull();
  ASSERT_TRUE(batch) << pipeline.error();
  EXPECT_EQ(gst_sample_get_buffer(batch.get())->pts, 10 * kFrameTime);
}

TEST(TensorElement, ACudaMapGivesTheDevicePointer) {
  Pipeline pipeline(line(""));
  pipeline.push(to_buffer(file(0)), kJpeg);
  const SamplePtr batch = pipeline.pull();
  GstBuffer* buffer = gst_sample_get_buffer(batch.get());
  if (!on_cuda()) {
    EXPECT_THROW(plugin::MemoryMap(gst_buffer_peek_memory(buffer, 0), GST_MAP_READ | GST_MAP_CUDA),
                 std::runtime_error);
    return;
  }
  const plugin::BufferMap map(buffer, GST_MAP_READ | GST_MAP_CUDA);
  Bytes values(kSlotBytes);
  ASSERT_TRUE(gst_cuda_context_push(context_of(pipeline, "tensor").get()));
  EXPECT_EQ(cudaMemcpy(values.data(), map.bytes().data(), kSlotBytes, cudaMemcpyDeviceToHost), cudaSuccess);
  gst_cuda_context_pop(nullptr);
  EXPECT_EQ(values, slot_of(file(0)));
  EXPECT_EQ(pipeline.stat("tensor", "downloads"), 0U);
}

TEST(TensorElement, WrongSettingsAreNamed) {
  const auto error_of = [](const std::string& rest) {
    return Pipeline("videotestsrc num-buffers=1 ! cudatensor " + rest + " ! fakesink").run();
  };
  EXPECT_EQ(error_of("mean=\"[0.5, 0.4, 0.3]\""), "");
  EXPECT_NE(error_of("mean=0.5,red,0.3").find("mean holds \"red\""), std::string::npos);
  EXPECT_NE(error_of("mean=0,5").find("mean has 2 numbers"), std::string::npos);
  EXPECT_NE(error_of("std=0").find("std is 0"), std::string::npos);
  EXPECT_NE(error_of("type=uint8 mean=0.5").find("need a float type"), std::string::npos);
  EXPECT_NE(error_of("width=8000 height=8000 batch=60").find("limit of 16 GiB"), std::string::npos);
}

}  // namespace
}  // namespace cudaimage::test::tensors
