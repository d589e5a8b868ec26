#include <dlfcn.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "plugin/gst/cuda_library.hpp"
#include "tests/support/backend.hpp"

namespace {

std::atomic<int> threads_in_loader = 0, calls_of_loader = 0;
std::atomic<bool> threads_have_met = false;

}  // namespace

// It stands in front of GStreamer's, and is so slow that threads which could meet in there do.
gboolean gst_cuda_load_library() {
  ++calls_of_loader;
  if (++threads_in_loader > 1) threads_have_met = true;
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const gboolean is_loaded = reinterpret_cast<gboolean (*)()>(dlsym(RTLD_NEXT, "gst_cuda_load_library"))();
  --threads_in_loader;
  return is_loaded;
}

namespace cudaimage::test {

TEST(FirstUse, ElementsThatStartTogetherLoadTheDriverOnOneThread) {
  if (!on_cuda()) GTEST_SKIP() << "needs CUDA";
  EXPECT_GT(calls_of_loader, 0);
  EXPECT_FALSE(threads_have_met);
}

}  // namespace cudaimage::test
