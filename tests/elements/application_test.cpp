// What applications do through GStreamer's API: probes, relinking, subclasses, control sources, allocators.
#include <gst/allocators/allocators.h>
#include <gst/controller/controller.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/elements/decoding.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

std::string video(int frames) {
  return "videotestsrc name=source num-buffers=" + std::to_string(frames) +
         " ! video/x-raw,format=I420,width=64,height=48,framerate=25/1 ! ";
}

// Each follows video(), and ends in an element of ours named `last`.
const std::array<std::string, 4> kEachKindOfElement = {
    "cudamedian name=last", "cudajpegenc name=last async-depth=4",
    "jpegenc ! cudajpegdec name=last async-depth=4",
    "videoconvert ! video/x-raw,format=GRAY8 ! tee name=split ! queue ! last.guide"
    " split. ! queue ! cudajointbilateral name=last radius=1"};

TEST(Application, MaySetThePipelineToNullFromACodecsSourcePad) {
  for (const std::string& elements : {kEachKindOfElement[1], kEachKindOfElement[2]}) {
    for (const GstPadProbeType type : {GST_PAD_PROBE_TYPE_BUFFER, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM}) {
      std::atomic<bool> asked = false, stopped = false;
      Pipeline pipeline(video(-1) + elements + " ! fakesink async=false");
      std::atomic<bool> started = false;
      on_probe(pipeline.pad("last", "src"), type, [&](GstPadProbeInfo* info) {
        const bool is_due =
            type == GST_PAD_PROBE_TYPE_BUFFER || GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT;
        if (!is_due || asked.exchange(true)) return GST_PAD_PROBE_OK;
        eventually([&] { return started.load(); });
        gst_element_set_state(pipeline.get(), GST_STATE_NULL);
        stopped = true;
        return GST_PAD_PROBE_OK;
      });
      pipeline.play();
      started = true;
      ASSERT_TRUE(eventually([&] { return stopped.load(); })) << elements;
    }
  }
}

TEST(Application, HearsOfNoErrorFromAnEventThatAStopOvertakes) {
  for (const std::string& elements : kEachKindOfElement) {
    std::atomic<int> segments = 0;
    Pipeline pipeline(video(-1) + elements + " ! fakesink async=false");
    GstPad* sink = pipeline.pad("last", "sink");
    const plugin::ObjectPtr<GstPad> upstream(gst_pad_get_peer(sink));
    // An event that is only stored goes with the next buffer, whose push then has its answer.
    on_probe(upstream.get(), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo*) {
      GstSegment segment;
      gst_segment_init(&segment, GST_FORMAT_TIME);
      gst_pad_store_sticky_event(upstream.get(), plugin::EventPtr(gst_event_new_segment(&segment)).get());
      return GST_PAD_PROBE_OK;
    });
    on_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [&](GstPadProbeInfo* info) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT && ++segments == 2)
        eventually([&] { return !gst_pad_is_active(sink); });
      return GST_PAD_PROBE_OK;
    });
    pipeline.play();
    ASSERT_TRUE(eventually([&] { return segments >= 2; })) << elements;
    gst_element_set_state(pipeline.get(), GST_STATE_READY);
    EXPECT_EQ(pipeline.error(), "") << elements;
  }
}

TEST(Application, MayRelinkWhileTheSourceIsIdle) {
  for (const std::string& elements : {kEachKindOfElement[1], kEachKindOfElement[2]}) {
    std::atomic<int> relinks = 0, arrived = 0;
    Pipeline pipeline(video(-1) + elements + " ! fakesink name=sink async=false");
    on_probe(pipeline.pad("sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      EXPECT_EQ(GST_BUFFER_PTS(info->data), arrived++ * kFrameTime);
      return GST_PAD_PROBE_OK;
    });
    pipeline.play();
    for (int round = 1; round <= 5; ++round) {
      ASSERT_TRUE(eventually([&, before = arrived.load()] { return arrived > before + 4; }))
          << pipeline.error();
      on_probe(pipeline.pad("source", "src"), GST_PAD_PROBE_TYPE_IDLE, [&](GstPadProbeInfo*) {
        gst_element_unlink(pipeline.element("last"), pipeline.element("sink"));
        std::this_thread::sleep_for(10ms);
        gst_element_link(pipeline.element("last"), pipeline.element("sink"));
        ++relinks;
        return GST_PAD_PROBE_REMOVE;
      });
      ASSERT_TRUE(eventually([&] { return relinks == round; }));
    }
    gst_element_send_event(pipeline.element("source"), gst_event_new_eos());
    EXPECT_EQ(pipeline.run(), "");
  }
}

TEST(Application, LosesNoFrameThatIsLeavingWhenItUnlinks) {
  for (const std::string& codec : {kEachKindOfElement[1], kEachKindOfElement[2]}) {
    std::atomic<bool> is_idle = false, is_leaving = false;
    Pipeline pipeline(video(3) + codec + " ! appsink name=out sync=false");
    on_probe(pipeline.pad("source", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      if (GST_BUFFER_PTS(info->data) != 2 * kFrameTime) return GST_PAD_PROBE_OK;
      is_idle = true;
      eventually([&] { return !is_idle; });
      return GST_PAD_PROBE_OK;
    });
    on_probe(pipeline.pad("last", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      if (GST_BUFFER_PTS(info->data) != kFrameTime) return GST_PAD_PROBE_OK;
      eventually([&] { return is_idle.load(); });
      is_leaving = true;
      std::this_thread::sleep_for(10ms);
      return GST_PAD_PROBE_OK;
    });
    pipeline.play();
    ASSERT_TRUE(eventually([&] { return is_leaving.load(); })) << codec;
    gst_element_unlink(pipeline.element("last"), pipeline.element("out"));
    std::this_thread::sleep_for(30ms);
    gst_element_link(pipeline.element("last"), pipeline.element("out"));
    is_idle = false;
    EXPECT_EQ(pipeline.finish().size(), 3) << codec;
  }
}

TEST(Application, HearsOfAFlowErrorAmongTheLastFrames) {
  for (const std::string& elements : {kEachKindOfElement[1], kEachKindOfElement[2]}) {
    std::atomic<bool> ended = false;
    Pipeline pipeline(video(2) + elements + " ! fakesink name=sink async=false");
    on_probe(pipeline.pad("last", "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [&](GstPadProbeInfo* info) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) ended = true;
      return GST_PAD_PROBE_OK;
    });
    on_probe(pipeline.pad("sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      eventually([&] { return ended.load(); });
      gst_buffer_unref(GST_BUFFER(info->data));
      GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_NOT_NEGOTIATED;
      return GST_PAD_PROBE_HANDLED;
    });
    EXPECT_NE(pipeline.run().find("not-negotiated"), std::string::npos) << elements;
  }
}

TEST(Application, MaySeekWhileTheLastFramesDrain) {
  for (int attempt = 0; attempt < rounds(10); ++attempt) {
    std::atomic<bool> ended = false;
    Pipeline pipeline(video(-1) +
                      "jpegenc ! cudajpegdec name=dec async-depth=4 ! appsink name=out sync=false");
    const auto seek_two_frames = [&] {
      return gst_element_seek(pipeline.element("source"), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                              GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 2 * kFrameTime);
    };
    on_probe(pipeline.pad("dec", "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [&](GstPadProbeInfo* info) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) ended = true;
      return GST_PAD_PROBE_OK;
    });
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    ASSERT_TRUE(seek_two_frames());
    ASSERT_TRUE(eventually([&] { return ended.load(); }));
    std::this_thread::sleep_for(attempt * 1ms);
    ASSERT_TRUE(seek_two_frames());
    EXPECT_EQ(pipeline.finish().size(), 2) << pipeline.error();
  }
}

TEST(Application, ARecordingLosesNothingToALateDisplay) {
  for (const char* elements : {"cudajpegenc", "jpegenc ! cudajpegdec qos=false"}) {
    Pipeline pipeline(video(20) + elements + " ! appsink name=out sync=false");
    GstPad* sink = pipeline.pad("out", "sink");
    on_probe(sink, GST_PAD_PROBE_TYPE_BUFFER, [sink](GstPadProbeInfo* info) {
      gst_pad_push_event(
          sink, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, GST_BUFFER_PTS(info->data)));
      return GST_PAD_PROBE_OK;
    });
    EXPECT_EQ(pipeline.finish().size(), 20) << elements;
  }
}

TEST(Application, MayDeriveATypeFromAnElements) {
  static const GType derived = [] {
    const plugin::ObjectPtr<GstElement> median(
        GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("cudamedian", nullptr))));
    GTypeQuery parent;
    g_type_query(G_OBJECT_TYPE(median.get()), &parent);
    return g_type_register_static_simple(parent.type, "DerivedMedian", parent.class_size, nullptr,
                                         parent.instance_size, nullptr, GTypeFlags{});
  }();
  Pipeline pipeline("appsrc name=in appsink name=out");
  auto* filter = static_cast<GstElement*>(g_object_new(derived, "radius", 2, nullptr));
  gst_bin_add(GST_BIN(pipeline.get()), filter);
  ASSERT_TRUE(gst_element_link_many(pipeline.element("in"), filter, pipeline.element("out"), nullptr));
  const Picture input = noise_picture(Format::GRAY8, 20, 10, 1);
  pipeline.push(to_buffer(input), raw_caps(Format::GRAY8, 20, 10));
  EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(input, 2, 2).view()), "");
}

TEST(Application, ASettingFollowsAControlSourceFrameByFrame) {
  struct Case {
    const char *element, *property;
    int first, second;
  };
  for (const Case& each : {Case{"cudamedian", "radius", 1, 3}, Case{"cudabilateral", "sigma-color", 5, 90},
                           Case{"cudajpegenc", "quality", 20, 90}}) {
    const std::string line = video(4) + each.element + " name=last ! appsink name=out sync=false";
    Pipeline controlled(line);
    const plugin::ObjectPtr<GstControlSource> steps(gst_interpolation_control_source_new());
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(steps.get()), 0, each.first);
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(steps.get()), 2 * kFrameTime,
                                       each.second);
    GstObject* element = GST_OBJECT(controlled.element("last"));
    ASSERT_TRUE(gst_object_add_control_binding(
        element, gst_direct_control_binding_new_absolute(element, each.property, steps.get())));
    const std::vector<SamplePtr> frames = controlled.finish();
    for (const int index : {1, 2}) {
      Pipeline fixed(line);
      fixed.set("last", each.property, std::to_string(index < 2 ? each.first : each.second));
      EXPECT_EQ(to_bytes(frames.at(index)), to_bytes(fixed.finish().at(index))) << each.element << index;
    }
  }
}

// Hands out file descriptors, as unixfdsink's does.
GstAllocator* new_descriptor_allocator() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_FD_ALLOCATOR, "DescriptorAllocator", sizeof(GstFdAllocatorClass),
      [](gpointer type_class, gpointer) {
        GST_ALLOCATOR_CLASS(type_class)->alloc = [](GstAllocator* self, gsize size, GstAllocationParams*) {
          const int descriptor = memfd_create("frame", 0);
          EXPECT_EQ(ftruncate(descriptor, static_cast<off_t>(size)), 0);
          return gst_fd_allocator_alloc(self, descriptor, size, GST_FD_MEMORY_FLAG_NONE);
        };
      },
      sizeof(GstFdAllocator),
      [](GTypeInstance* self, gpointer) { GST_OBJECT_FLAG_UNSET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC); },
      GTypeFlags{});
  return GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
}

TEST(Application, GetsFramesInTheMemoryThatItsSinkOffers) {
  const plugin::ObjectPtr<GstAllocator> allocator(new_descriptor_allocator());
  for (const std::string& elements : kEachKindOfElement) {
    const std::string line = video(3) + elements + " ! appsink name=out sync=false";
    Pipeline pipeline(line);
    on_probe(pipeline.pad("out", "sink"), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, [&](GstPadProbeInfo* info) {
      if (GST_QUERY_TYPE(info->data) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
      gst_query_add_allocation_param(GST_QUERY(info->data), allocator.get(), nullptr);
      return GST_PAD_PROBE_HANDLED;
    });
    const std::vector<SamplePtr> frames = pipeline.finish(), plain = Pipeline(line).finish();
    ASSERT_EQ(frames.size(), 3) << elements << pipeline.error();
    for (size_t index = 0; index < frames.size(); ++index) {
      EXPECT_TRUE(gst_is_fd_memory(gst_buffer_peek_memory(gst_sample_get_buffer(frames[index].get()), 0)))
          << elements;
      EXPECT_EQ(to_bytes(frames[index]), to_bytes(plain.at(index))) << elements;
    }
  }
}

}  // namespace
}  // namespace cudaimage::test
