#include "plugin/base/codec.hpp"

#include <algorithm>

#include "plugin/gst/properties.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

constexpr int kMaxAsyncDepth = 64;

}  // namespace

Codec::Codec(GstElement* element)
    : Element(element),
      sink_pad_(GST_PAD(element->sinkpads->data)),
      base_chain_(GST_PAD_CHAINFUNC(sink_pad_)),
      base_event_(GST_PAD_EVENTFUNC(sink_pad_)),
      base_query_(GST_PAD_QUERYFUNC(sink_pad_)) {
  const GstPadChainFunction chain = [](GstPad*, GstObject* parent, GstBuffer* buffer) {
    auto& codec = of<Codec>(parent);
    const GstFlowReturn flow = codec.guard([&] { return codec.receive(BufferPtr(buffer)); });
    codec.flow_reported_ = flow != GST_FLOW_OK;
    return flow;
  };
  const GstPadEventFunction on_event = [](GstPad*, GstObject* parent, GstEvent* event) -> gboolean {
    return of<Codec>(parent).sink_event(event);
  };
  const GstPadQueryFunction on_query = [](GstPad* pad, GstObject* parent, GstQuery* query) {
    auto& codec = of<Codec>(parent);
    if (GST_QUERY_IS_SERIALIZED(query)) codec.queue_.drain();
    return codec.base_query_(pad, parent, query);
  };
  gst_pad_set_chain_function(sink_pad_, chain);
  gst_pad_set_event_function(sink_pad_, on_event);
  gst_pad_set_query_function(sink_pad_, on_query);
}

void Codec::init_class(GstElementClass* element_class) {
  static const GEnumValue kIdctMethods[] = {enum_value(IdctMethod::Slow, "islow", "Accurate integer"),
                                            enum_value(IdctMethod::Fast, "ifast", "Treated as islow"),
                                            enum_value(IdctMethod::Float, "float", "Treated as islow"),
                                            {}};
  const Properties properties(element_class, &Codec::settings_);
  properties.add(&Settings::async_depth, "async-depth", "The most frames in flight; 0 chooses", 0,
                 kMaxAsyncDepth);
  properties.add(&Settings::idct_method, "idct-method",
                 "Accepted as on the stock JPEG elements; it has no effect",
                 enum_type("GstCudaImageIdctMethod", kIdctMethods));
}

void Codec::expect_frames_of(int width, int height) {
  constexpr int64_t kPixelsInFlight = 72'000'000;  // eight 4K frames: more only costs memory
  constexpr int64_t kMostFrames = 8;
  const int64_t most = may_use_cuda() ? kMostFrames : std::min<int64_t>(g_get_num_processors(), kMostFrames);
  automatic_depth_ =
      static_cast<int>(std::clamp<int64_t>(kPixelsInFlight / (int64_t{width} * height), 1, most));
}

size_t Codec::depth() const {
  const int wanted = settings_.get().async_depth;
  return wanted > 0 ? wanted : automatic_depth_.load();
}

// No frame waits for a later one, so the least latency is the work itself.
Codec::Latency Codec::latency(int fps_numerator, int fps_denominator) const {
  const GstClockTime work = (may_use_cuda() ? 1 : 10) * GST_MSECOND;
  if (fps_numerator <= 0) return {work, work};
  return {work, work + gst_util_uint64_scale_int(depth() * GST_SECOND, fps_denominator, fps_numerator)};
}

GstFlowReturn Codec::submit(BufferPtr buffer) {
  queue_.wait_for_room(depth());
  const GstFlowReturn downstream = queue_.take_flow();
  // An unlinked pad may be linked again at any time, so frames keep coming.
  if (downstream != GST_FLOW_OK && downstream != GST_FLOW_NOT_LINKED) return downstream;
  // A source that idles between frames can do the work itself: waking a thread costs a camera more.
  constexpr gint64 kIdleMicroseconds = 10'000;
  const bool source_idles =
      may_use_cuda() && submitted_at_ && g_get_monotonic_time() - *submitted_at_ > kIdleMicroseconds;
  GstFlowReturn accepted = GST_FLOW_OK;
  const auto chain = [&] { accepted = base_chain_(sink_pad_, GST_OBJECT(element()), buffer.release()); };
  source_idles ? queue_.work_on_pushed(chain) : chain();
  submitted_at_ = g_get_monotonic_time();
  return accepted != GST_FLOW_OK ? accepted : downstream;
}

bool Codec::sink_event(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_START) queue_.begin_flush();
  if (GST_EVENT_IS_SERIALIZED(event)) {
    guard([&] {
      before_drain(event);
      type == GST_EVENT_FLUSH_STOP ? queue_.end_flush() : queue_.drain();
      if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) queue_.begin_segment();
      // After EOS or the end of a segment, no buffer follows whose result could carry this answer upstream.
      const bool ends = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
      drained_flow_ = ends ? queue_.take_flow() : GST_FLOW_OK;
      if (!flow_reported_ &&
          (drained_flow_ == GST_FLOW_NOT_NEGOTIATED || drained_flow_ == GST_FLOW_NOT_LINKED)) {
        GST_ELEMENT_FLOW_ERROR(element(), drained_flow_);
      }
      after_drain(event);
      return GST_FLOW_OK;
    });
  }
  return base_event_(sink_pad_, GST_OBJECT(element()), event);
}

void Codec::add_stats(GstStructure* structure, const Stats& stats) const {
  gst_structure_set(structure, "cpu-fallbacks", G_TYPE_UINT64, stats.cpu_fallbacks.load(), nullptr);
}

}  // namespace cudaimage::plugin
