// More pipelines than a device admits at once.
#include <deque>

#include "tests/elements/decoding.hpp"
#include "tests/emulator/control.hpp"

namespace cudaimage::test {
namespace {

// In the emulator, all frames arrive during a stall. They are more than may wait in pinned memory.
TEST(Crowds, EveryPipelineGetsItsOwnFramesInOrder) {
  constexpr int kPipelines = 24, kFrames = 8;
  const auto file = [](int pipeline, int frame) { return scene_jpeg(16, 16, pipeline * kFrames + frame); };
  if (emulated()) emulator::begin_slow_kernels();
  std::deque<Pipeline> pipelines;
  for (int index = 0; index < kPipelines; ++index) {
    const bool in_pieces = index % 4 == 3;
    Pipeline& pipeline = pipelines.emplace_back(decoder_line(index % 12 == 0 ? "async-depth=4" : "", "RGB",
                                                             in_pieces ? Feed::Unstamped : Feed::Stamped));
    pipeline.set("in", "is-live", index % 6 == 0 ? "true" : "false");
    for (int frame = 0; frame < kFrames; ++frame) {
      const Bytes whole = file(index, frame);
      for (const Bytes& piece : cut_into(whole, in_pieces ? 200 : whole.size()))
        pipeline.push(to_buffer(piece, in_pieces ? -1 : frame), kJpegCaps);
    }
  }
  if (emulated()) emulator::finish_slow_kernels();
  for (int index = 0; index < kPipelines; ++index) {
    const std::vector<SamplePtr> samples = pipelines[index].finish();
    ASSERT_EQ(samples.size(), kFrames);
    for (int frame = 0; frame < kFrames; ++frame)
      EXPECT_EQ(differs_from_libjpeg(samples[frame], file(index, frame)), "") << index << " " << frame;
  }
}

}  // namespace
}  // namespace cudaimage::test
