#include <chrono>
#include <thread>

#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

// Each of these frames would keep all of a large machine's cores busy for far longer than the test allows.
TEST(Stopping, EndsTheCpusWorkOnAFrame) {
  const Picture tile = noise_picture(Format::RGB, 256, 256, 1);
  for (const auto& [element, side] :
       {std::pair("cudabilateral backend=cpu radius=32 sigma-space=50 sigma-color=99 name=slow", 6000),
        {"tee name=both ! queue ! slow.guide both. ! queue ! cudadownscale factor=1 ! "
         "video/x-raw,format=GRAY8"
         " ! cudajointbilateral backend=cpu radius=32 sigma-space=50 name=slow",
         6000}}) {
    Pipeline pipeline(std::string("appsrc name=in ! ") + element + " ! fakesink");
    std::atomic<bool> has_arrived = false;
    on_probe(pipeline.pad("slow", "sink"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo*) {
      has_arrived = true;
      return GST_PAD_PROBE_OK;
    });
    pipeline.push(to_buffer(repeated(tile.view(), side, side / 2)), raw_caps(Format::RGB, side, side / 2));
    ASSERT_TRUE(eventually([&] { return has_arrived.load(); })) << pipeline.error();
    std::this_thread::sleep_for(500ms);
    const auto start = std::chrono::steady_clock::now();
    gst_element_set_state(pipeline.get(), GST_STATE_READY);
    EXPECT_LT(std::chrono::steady_clock::now() - start, 10s) << element;
    EXPECT_EQ(pipeline.stat("slow", "frames"), 0);
    EXPECT_EQ(pipeline.error(), "");
  }
}

}  // namespace
}  // namespace cudaimage::test
