// How calls of the library meet threads, streams and the caller's memory.
#include <future>
#include <set>

#include "engine/runtime/shared_device.hpp"
#include "tests/engine/library.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

class Calls : public Library {
 protected:
  Context context_ = on_cuda() ? Context::primary(-1) : Context();
  Context::Scope scope_{context_};
};

TEST_F(Calls, ManyThreadsShareOneDevice) {
  const Device device = device_.with_threads(3);
  const auto work = [&](unsigned seed) {
    for (int round = 0; round < (emulated() ? 3 : 40); ++round) {
      const Bytes file = scene_jpeg(24 + round, 24, seed, {.progressive = round % 2 == 1});
      const Picture expected = reference_decode(file);
      const Tensor batch = device.load(
          files_of({file, {}, file, file, file}),
          {.width = 24 + round, .height = 24, .layout = tensor::Layout::Nhwc, .type = tensor::Type::Uint8});
      const Jpeg jpeg = encode(median(device.decode(file_of(file), {.format = Format::RGB})));
      EXPECT_EQ(bytes_of(jpeg), reference_encode(naive_median(expected).view()));
      Picture slots(ImageLayout::aligned(Format::RGB, 24 + round, 5 * 24, 1));
      batch.copy_to(slots.bytes().data());
      EXPECT_EQ(difference(slots.view().crop({0, 4 * 24, 24 + round, 24}), expected.view()), "");
    }
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < 6) threads.push_back(std::async(std::launch::async, work, threads.size()));
  for (std::future<void>& thread : threads) thread.get();
}

TEST_F(Calls, TheyReturnWhileTheGpuIsStillAtWork) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  emulator::begin_slow_kernels();
  const Image photo = device_.decode(file_of(scene_jpeg(32, 32, 1)));
  emulator::end_slow_kernels();
  const Tensor batch = to_tensor(resize(median(photo), {.width = 8}), {.width = 8, .height = 8});
  EXPECT_FALSE(batch.wait_for(20ms));
  emulator::finish_slow_kernels();
  EXPECT_EQ(batch.error(0), "");
}

TEST_F(Calls, ASlowBatchDelaysNoOther) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const std::vector<File> files = files_of({scene_jpeg(32, 32, 1, {.progressive = true})});
  const size_t before = emulator::counters().launches;
  emulator::begin_slow_kernels();
  const Tensor slow = device_.load(files, {.width = 8, .height = 8});
  while (emulator::counters().launches == before) std::this_thread::yield();
  emulator::end_slow_kernels();
  EXPECT_TRUE(device_.load(files, {.width = 8, .height = 8}).wait_for(30s));
  EXPECT_FALSE(slow.wait_for(0s));
  emulator::finish_slow_kernels();
}

TEST_F(Calls, DeviceMemoryOfAnyPitchIsReadAndWrittenInTheCallersStreamOrder) {
  if (!on_cuda()) GTEST_SKIP() << "needs CUDA";
  Stream stream(Backend::Cuda);
  for (int round = 0; round < 6; ++round) {
    const Picture picture = noise_picture(random_, Format::NV12, 37, 22);
    const BackendPicture source(picture, stream);
    BackendPicture input(Picture(picture.layout()), stream), output(Picture(picture.layout()), stream);
    stream.copy(input.view(), source.view());
    const Pixels result =
        median(device_.wrap_device(pixels_of(input.view()), stream.handle())).pixels(stream.handle());
    stream.copy(output.view(), {result.format, result.width, result.height, result.planes});
    EXPECT_EQ(difference(output.download().view(), naive_median(picture).view()), "");
  }
}

TEST_F(Calls, MemoryThatTheCallerMayStillReadIsNotWrittenAgain) {
  if (!emulated() || !on_cuda()) GTEST_SKIP() << "needs CUDA in the emulator";
  const Image input = wrap(scene_picture(Format::GRAY8, 16, 16));
  std::set<const void*> used;
  size_t waits = emulator::counters().device_waits;
  for (int round = 0; round < 200; ++round) {
    const void* memory = median(input).pixels().planes[0].data;
    if (const size_t now = emulator::counters().device_waits; std::exchange(waits, now) != now) used.clear();
    EXPECT_TRUE(used.insert(memory).second) << round;
  }
  EXPECT_LT(used.size(), 100);
}

TEST_F(Calls, WrongPixelsAndEmptyHandlesAreRefused) {
  uint8_t bytes[64];
  EXPECT_THROW(device_.wrap_host({Format::RGB, 4, 4, {Plane{bytes, 11}}}), std::invalid_argument);
  EXPECT_THROW(device_.wrap_host({Format::I420, 4, 4, {Plane{bytes, 4}}}), std::invalid_argument);
  EXPECT_THROW(device_.wrap_host({Format::GRAY8, 0, 4, {Plane{bytes, 4}}}), std::invalid_argument);
  EXPECT_THROW(wrap(Picture(Format::GRAY8, 4, 4)).copy_to({Format::GRAY8, 4, 3, {Plane{bytes, 4}}}),
               std::invalid_argument);
  EXPECT_THROW(median(Image()), std::logic_error);
  EXPECT_THROW(Device::gpu(99), NoDevice);
  EXPECT_TRUE(median(std::vector<Image>()).empty());
  EXPECT_EQ(median(wrap(Picture(Format::GRAY8, 4, 4)), {.radius = 64}).error(),
            "the radius must be 0 to 63, not 64");
}

TEST_F(Calls, ACancelledDeviceEndsItsWorkAndNoOtherOnes) {
  const std::vector<File> files(emulated() ? 40 : 400, file_of(scene_jpeg(48, 48, 1)));
  const Device other = device_.with_threads(2);
  const Tensor kept = other.load(std::span(files).first(4), {.width = 8, .height = 8});
  device_.load(files, {.width = 8, .height = 8});
  device_.cancel();
  EXPECT_EQ(device_.decode(files[0]).error(), "the work was interrupted");
  EXPECT_EQ(kept.error(3), "");
}

TEST_F(Calls, AResultOutlivesItsDevice) {
  const auto picture = std::make_shared<Picture>(scene_picture(Format::RGB, 20, 20));
  const Image result = median(Device().wrap_host(pixels_of(picture->view()), picture));
  EXPECT_EQ(difference(downloaded(result).view(), naive_median(*picture).view()), "");
}

}  // namespace
}  // namespace cudaimage::test
