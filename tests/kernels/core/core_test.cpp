#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "kernels/core/border.hpp"
#include "kernels/runtime/parallel.hpp"
#include "kernels/runtime/rows.hpp"
#include "kernels/runtime/uncached_copy.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {
namespace {

TEST(Core, EveryFormatIsFoundByItsName) {
  for (int index = 0; index <= static_cast<int>(Format::RGBP); ++index) {
    const auto format = static_cast<Format>(index);
    EXPECT_EQ(format_from_name(format_info(format).name), format);
  }
}

TEST(Core, BordersFoldAnyDistance) {
  const std::vector<int> reflected = {2, 1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1};
  for (int x = -6; x < 8; ++x) EXPECT_EQ(border_position(x, 3, Border::Reflect), reflected[x + 6]) << x;
  EXPECT_EQ(border_position(-5, 1, Border::Reflect), 0);
  EXPECT_EQ(border_position(9, 3, Border::Replicate), 2);
  EXPECT_EQ(border_position(3, 3, Border::Zero), -1);
}

TEST(Core, LimitedRangeBt709RedIsRed) {
  const ColorTransform transform =
      color_transform(ColorModel::Yuv, {ColorMatrix::Bt709, false}, ColorModel::Rgb, {});
  EXPECT_EQ(transform.apply(0, 63, 102, 240), 255);
  EXPECT_NEAR(transform.apply(1, 63, 102, 240), 0, 1);
  EXPECT_NEAR(transform.apply(2, 63, 102, 240), 0, 1);
}

TEST(Core, CopyKeepsPixelsAndPadding) {
  Random random(1);
  Stream stream(backend());
  for (Format format : kEncoderFormats) {
    const Picture source(random_layout(random, format, 37, 11));
    fill_noise(source.view(), random);
    const BackendPicture from(source, stream);
    BackendPicture to(Picture(random_layout(random, format, 37, 11)), stream);
    stream.copy(to.view(), from.view());
    const Picture& copy = to.download();
    EXPECT_EQ(difference(copy.view(), source.view()), "");
    EXPECT_TRUE(copy.padding_intact());
  }
}

TEST(Core, AnUncachedCopyTakesAnySizeAndOffset) {
  std::vector<uint8_t> bytes(300000);
  std::ranges::generate(bytes, Random(1));
  for (const size_t size : {0, 1, 63, 64, 65, 511, 512, 513, 4097, 262144, 262657, 299990}) {
    const std::span from = std::span(bytes).last(size);
    const Buffer to(Memory::Pageable, size + 1);
    to.data()[size] = Picture::kPoison;
    copy_uncached(to.data(), from);
    EXPECT_TRUE(std::ranges::equal(std::span(to.data(), size), from)) << size;
    EXPECT_EQ(to.data()[size], Picture::kPoison);
  }
}

TEST(Core, ParallelForVisitsEachItemOnce) {
  std::vector<std::atomic<int>> visits(1001);
  parallel_for(1001, 7, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) ++visits[index];
  });
  for (const auto& count : visits) ASSERT_EQ(count, 1);
  EXPECT_THROW(parallel_for(100, 1, [](int, int) { throw std::bad_alloc(); }), std::bad_alloc);
}

TEST(Core, TheBuildHasCodeForTheGpu) {
  if (backend() != Backend::Cuda) GTEST_SKIP() << "needs a GPU";
  EXPECT_TRUE(has_code_for_current_device());
}

}  // namespace
}  // namespace cudaimage::test
