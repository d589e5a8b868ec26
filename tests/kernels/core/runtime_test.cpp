#include <gtest/gtest.h>

#include "kernels/runtime/scratch.hpp"
#include "tests/support/backend.hpp"

namespace cudaimage::test {
namespace {

TEST(Pool, LendsAReturnedBlockAgainForASimilarSizeOnly) {
  const auto pool = std::make_shared<MemoryPool>();
  const void* first = pool->take(Memory::Pageable, 10'000'000)->data();
  const PooledBuffer small = pool->take(Memory::Pageable, 1000),
                     similar = pool->take(Memory::Pageable, 9'000'000);
  EXPECT_NE(small->data(), first);
  EXPECT_EQ(similar->data(), first);
  EXPECT_NE(pool->take(Memory::Pageable, 9'000'000)->data(), first);
}

TEST(Pool, FreesOnlyWhatHasLainIdleForAWholePeriod) {
  const auto pool = std::make_shared<MemoryPool>();
  const PooledBuffer lent = pool->take(Memory::Pageable, 1'000'000);
  pool->take(Memory::Pageable, 1'000'000);
  pool->age();
  EXPECT_FALSE(pool->free_one_unused());
  EXPECT_GE(pool->age(), 1'000'000);
  EXPECT_TRUE(pool->free_one_unused());
  EXPECT_FALSE(pool->free_one_unused());
}

// The blocks of these two are never touched, so they cost no real memory.
size_t idle_bytes(MemoryPool& pool) {
  pool.age();
  return pool.age();
}

TEST(Pool, KeepsWhatABurstTookWhenAnotherSizeIsWanted) {
  constexpr size_t kFrame = size_t{8} << 20, kFrames = 80;
  const auto pool = std::make_shared<MemoryPool>();
  std::vector<PooledBuffer> burst(kFrames);
  for (PooledBuffer& block : burst) block = pool->take(Memory::Pageable, kFrame);
  burst.clear();
  const PooledBuffer other = pool->take(Memory::Pageable, 1000);
  EXPECT_EQ(idle_bytes(*pool), (kFrames - 1) * kFrame);
}

TEST(Pool, FreesTheBlocksThatCameBackFirstToMakeRoom) {
  constexpr size_t kMegabyte = size_t{1} << 20;
  const auto pool = std::make_shared<MemoryPool>();
  std::vector<PooledBuffer> blocks;
  for (const size_t megabytes : {64, 32, 512, 4})
    blocks.push_back(pool->take(Memory::Pageable, megabytes * kMegabyte));
  for (PooledBuffer& block : blocks) block.reset();
  const PooledBuffer other = pool->take(Memory::Pageable, 80 * kMegabyte);
  EXPECT_EQ(idle_bytes(*pool), (512 + 4) * kMegabyte);
}

TEST(Pool, DoesNotPileUpBlocksOfEverLargerSizes) {
  constexpr size_t kMegabyte = size_t{1} << 20;
  const auto pool = std::make_shared<MemoryPool>();
  for (size_t megabytes = 32; megabytes <= 64; ++megabytes)
    pool->take(Memory::Pageable, megabytes * kMegabyte);
  EXPECT_LE(idle_bytes(*pool), (512 + 64) * kMegabyte);
}

class Streams : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_cuda()) GTEST_SKIP() << "needs CUDA";
  }

  // What one stream reads of a byte that another sets to 2, after 1.
  static uint8_t read_across_streams(bool follows) {
    Stream writer(Backend::Cuda), reader(Backend::Cuda);
    const PooledBuffer device = writer.pool().take(Memory::Device, 1),
                       host = writer.pool().take(Memory::Pinned, 1);
    writer.fill(device->data(), 1, 1);
    writer.synchronize();
    writer.fill(device->data(), 2, 1);
    if (follows) reader.follow(writer.fence());
    reader.copy(host->data(), device->data(), 1);
    reader.synchronize();
    writer.synchronize();
    return *host->data();
  }
};

TEST_F(Streams, AFenceOrdersTheWorkOfTwo) { EXPECT_EQ(read_across_streams(true), 2); }

TEST_F(Streams, TheEmulatorShowsAMissingWait) {
  if (!emulated()) GTEST_SKIP() << "needs the emulator";
  EXPECT_EQ(read_across_streams(false), 1);
}

TEST_F(Streams, ScratchGrowsWithinItsPagesWithoutMoving) {
  constexpr size_t kPage = size_t{2} << 20;
  Stream stream(Backend::Cuda);
  Scratch scratch(stream, Memory::Device, 2 * kPage + 1);
  EXPECT_FALSE(scratch.reserve(3 * kPage));
  EXPECT_TRUE(scratch.reserve(3 * kPage + 1));
}

TEST_F(Streams, WhatIsHeldLivesUntilTheHostHasWaited) {
  Stream stream(Backend::Cuda);
  PooledBuffer block = stream.pool().take(Memory::Device, 1);
  const std::weak_ptr<const Buffer> watched = block;
  stream.fill(block->data(), 0, 1);
  stream.hold(std::move(block));
  EXPECT_FALSE(watched.expired());
  stream.wait(stream.fence(), Waiting::Thrifty);
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace cudaimage::test
