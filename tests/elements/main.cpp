#include <gst/gst.h>
#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  gst_init(nullptr, nullptr);
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  // An element that stays ready keeps the CUDA context, which would cost each pipeline 0.2 s.
  GstElement* keeper = gst_element_factory_make_full("cudamedian", "cuda-device-id", 0, nullptr);
  if (!keeper) {
    g_printerr("GST_PLUGIN_PATH must name the folder with libgstcudaimage.so\n");
    return 1;
  }
  gst_element_set_state(keeper, GST_STATE_READY);
  const int result = RUN_ALL_TESTS();
  gst_element_set_state(keeper, GST_STATE_NULL);
  gst_object_unref(keeper);
  gst_deinit();  // makes the leaks tracer report
  return result;
}
