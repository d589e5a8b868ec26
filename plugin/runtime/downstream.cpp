#include "plugin/runtime/downstream.hpp"

#include <gst/base/gstbasetransform.h>
#include <gst/video/gstvideoencoder.h>

#include "plugin/gst/memory_caps.hpp"
#include "plugin/gst/negotiation_error.hpp"
#include "plugin/gst/object.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kDeviceFramesQuery = "cudaimage-device-frames";

// The query also passes foreign filters, which may let a frame through untouched.
bool device_frames_wanted(GstPad* source_pad) {
  const QueryPtr query(gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(kDeviceFramesQuery)));
  gboolean wanted = FALSE;
  return gst_pad_peer_query(source_pad, query.get()) &&
         gst_structure_get_boolean(gst_query_get_structure(query.get()), "wanted", &wanted) && wanted;
}

bool feeds_our_filter_or_encoder(GstPad* source_pad) {
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(source_pad));
  const ObjectPtr<GstElement> element(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
  return element && Object::is_ours(element.get()) &&
         (GST_IS_BASE_TRANSFORM(element.get()) || GST_IS_VIDEO_ENCODER(element.get()));
}

// A caps query cannot tell the branches apart, since a tee intersects them.
gboolean visit_branches(GstPad* source_pad, gpointer data) {
  Consumers& found = *static_cast<Consumers*>(data);
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(source_pad));
  if (!peer) return FALSE;
  const ObjectPtr<GstElement> element(gst_pad_get_parent_element(peer.get()));
  if (element && Object::is_ours(element.get())) return FALSE;
  const CapsPtr listed(gst_pad_get_pad_template_caps(peer.get()));
  const bool for_any_caps = GST_IS_PROXY_PAD(peer.get()) || gst_caps_is_any(listed.get());
  const bool is_sink =
      element && !GST_IS_BIN(element.get()) && GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SINK);
  if (for_any_caps && !is_sink) return gst_pad_forward(peer.get(), visit_branches, data);
  bool cuda_memory = names_cuda_memory(CapsPtr(gst_pad_query_caps(peer.get(), nullptr)).get());
  // A filter for any memory only repeats what lies behind it. videocrop would take CUDAMemory, and then fail.
  if (cuda_memory && !is_sink && !names_cuda_memory(listed.get())) {
    Consumers behind;
    gst_pad_forward(peer.get(), visit_branches, &behind);
    cuda_memory = behind.names_cuda_memory;
  }
  found.foreign = true;
  found.names_cuda_memory |= cuda_memory;
  found.takes_anything |= for_any_caps && !cuda_memory;
  return FALSE;
}

}  // namespace

Downstream::Downstream(GstPad* pad) : pad_(pad) {
  add_probe<&Downstream::on_event>(pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                                   this);
  add_probe<&Downstream::on_query>(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, this);
}

// A flushing pad refuses a reconfigure event.
GstPadProbeReturn Downstream::on_event(GstPad*, GstPadProbeInfo* info) {
  const GstEventType type = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info));
  if (type == GST_EVENT_RECONFIGURE || type == GST_EVENT_FLUSH_STOP) forget();
  return GST_PAD_PROBE_OK;
}

// The base classes ask again at each new size. Our elements have nothing new to say, and the query would
// empty every queue on its way to them.
GstPadProbeReturn Downstream::on_query(GstPad*, GstPadProbeInfo* info) {
  if (GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(info)) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
  if (output_stays_) return GST_PAD_PROBE_HANDLED;
  const unsigned now = generation_;
  if (allocation_asked_in_.exchange(now) != now) return GST_PAD_PROBE_OK;
  const Consumers known = consumers();
  return known.ours && !known.foreign ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
}

Consumers Downstream::consumers() {
  const unsigned now = generation_;
  std::unique_lock lock(mutex_);
  if (consumers_known_in_ == now) return consumers_;
  lock.unlock();
  Consumers found{.ours = device_frames_wanted(pad_), .ours_is_next = feeds_our_filter_or_encoder(pad_)};
  visit_branches(pad_, &found);
  lock.lock();
  consumers_known_in_ = now;
  return consumers_ = found;
}

CapsPtr Downstream::order_by_memory(GstCaps* candidates, bool on_gpu) {
  if (!names_cuda_memory(candidates)) return share(candidates);
  if (!on_gpu) {
    CapsPtr usable = part_in_memory(candidates, false);
    if (!gst_caps_is_empty(usable.get())) return usable;
    throw NegotiationError("The CPU backend has no CUDAMemory, but downstream takes only " +
                           to_string(candidates));
  }
  const Consumers known = consumers();
  return with_memory_first(candidates, known.names_cuda_memory && !known.takes_anything);
}

bool answer_device_frames_query(GstPad* pad, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || !GST_PAD_IS_SINK(pad)) return false;
  const GstStructure* question = gst_query_get_structure(query);
  if (!question || !gst_structure_has_name(question, kDeviceFramesQuery)) return false;
  // The decoder says no: the query has come to it through someone else's encoder.
  const CapsPtr accepted(gst_pad_get_pad_template_caps(pad));
  const gboolean raw = !gst_structure_has_name(gst_caps_get_structure(accepted.get(), 0), "image/jpeg");
  gst_structure_set(gst_query_writable_structure(query), "wanted", G_TYPE_BOOLEAN, raw, nullptr);
  return true;
}

}  // namespace cudaimage::plugin
