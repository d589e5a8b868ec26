#include <gst/gst.h>
#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <thread>

namespace {

using Elements = std::array<GstElement*, 4>;

// As a server's cameras do. first_use_test.cpp judges the outcome.
void make_ready_at_once(const Elements& elements) {
  std::latch arrived(std::ssize(elements));
  std::vector<std::jthread> threads;
  threads.reserve(elements.size());
  for (GstElement* element : elements) {
    threads.emplace_back([&, element] {
      arrived.arrive_and_wait();
      gst_element_set_state(element, GST_STATE_READY);
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  gst_init(nullptr, nullptr);
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  // Elements that stay ready keep the CUDA context, which would cost each pipeline 0.2 s.
  Elements keepers;
  for (GstElement*& keeper : keepers)
    keeper = gst_element_factory_make_full("cudamedian", "cuda-device-id", 0, nullptr);
  if (!keepers[0]) {
    g_printerr("GST_PLUGIN_PATH must name the folder with libgstcudaimage.so\n");
    return 1;
  }
  make_ready_at_once(keepers);
  const int result = RUN_ALL_TESTS();
  for (GstElement* keeper : keepers) {
    gst_element_set_state(keeper, GST_STATE_NULL);
    gst_object_unref(keeper);
  }
  gst_deinit();  // makes the leaks tracer report
  return result;
}
