// More pipelines than a device has turns.
#include <deque>
#include <future>
#include <thread>

#include "plugin/runtime/turnstile.hpp"
#include "tests/elements/decoding.hpp"
#include "tests/emulator/control.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;
using plugin::Turnstile;

std::future<Turnstile::Turn> enter_on_a_thread(Turnstile& turnstile) {
  return std::async(std::launch::async, &Turnstile::enter, &turnstile);
}

bool still_waits(const std::future<Turnstile::Turn>& turn) {
  return turn.wait_for(50ms) == std::future_status::timeout;
}

TEST(Turnstiles, LetInSoManyAndTheRestInOrder) {
  Turnstile turnstile(2, 1h);
  Turnstile::Turn first = turnstile.enter(), second = turnstile.enter();
  EXPECT_FALSE(turnstile.has_queue());
  std::future<Turnstile::Turn> third = enter_on_a_thread(turnstile);
  EXPECT_TRUE(eventually([&] { return turnstile.has_queue(); }));
  std::future<Turnstile::Turn> fourth = enter_on_a_thread(turnstile);
  EXPECT_TRUE(still_waits(third));

  second.reset();
  Turnstile::Turn thirds = third.get();
  EXPECT_TRUE(still_waits(fourth));
  first.reset();
  EXPECT_TRUE(fourth.get());
  EXPECT_FALSE(turnstile.has_queue());
}

TEST(Turnstiles, SlowVisitorsKeepNobodyOut) {
  Turnstile turnstile(1, 5ms);
  std::vector<Turnstile::Turn> held;
  held.push_back(turnstile.enter());
  std::vector<std::future<Turnstile::Turn>> others(5);
  for (auto& other : others) other = enter_on_a_thread(turnstile);
  for (auto& other : others) held.push_back(other.get());
  EXPECT_FALSE(turnstile.has_queue());
}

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
