// The Decoder's source side: finished frames, their caps and their memory.
#include <utility>

#include "plugin/elements/jpegdec/decoder.hpp"
#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

GQuark result_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-decoder-result");
  return quark;
}

}  // namespace

void Decoder::attach_result(GstBuffer* stamp, Result result) {
  gst_mini_object_set_qdata(GST_MINI_OBJECT(stamp), result_quark(), new Result(std::move(result)),
                            [](gpointer owned) { delete static_cast<Result*>(owned); });
}

GstFlowReturn Decoder::handle_frame(CodecFramePtr frame) {
  const std::unique_ptr<Result> result(static_cast<Result*>(
      gst_mini_object_steal_qdata(GST_MINI_OBJECT(frame->input_buffer), result_quark())));
  if (!result) throw std::logic_error("a frame reached the decoder's base class without its picture");
  if (!result->plan) return gst_video_decoder_drop_frame(decoder(), frame.release());
  // Inputs that were dropped before there were caps have taken no time in the base class.
  if (!std::exchange(had_output_, true)) frame->pts = result->timestamp;
  if (!apply(result->plan)) {
    gst_video_decoder_release_frame(decoder(), frame.release());
    return GST_PAD_IS_FLUSHING(decoder()->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  if (result->orientation) orientation_tags_.announce(*result->orientation);
  constexpr guint kPassedFlags = kDamageFlags | GST_BUFFER_FLAG_MARKER | GST_BUFFER_FLAG_DROPPABLE;
  constexpr guint kFieldFlags =
      GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF;
  const guint passed = kPassedFlags | (is_interlaced(result->plan->shape) ? kFieldFlags : 0);
  GST_BUFFER_FLAG_SET(result->buffer.get(), GST_BUFFER_FLAGS(frame->input_buffer) & passed);
  frame->output_buffer = offered_.adopt(std::move(result->buffer)).release();
  return gst_video_decoder_finish_frame(decoder(), frame.release());
}

bool Decoder::apply(const std::shared_ptr<const OutputPlan>& plan) {
  const std::shared_ptr<const OutputPlan> previous = std::exchange(applied_plan_, plan);
  const bool same_caps = previous == plan || (previous && previous->shape == plan->shape &&
                                              gst_caps_is_equal(previous->caps.get(), plan->caps.get()));
  // The base class would renegotiate only after the frame has been put in downstream's memory.
  if (same_caps)
    return !gst_pad_needs_reconfigure(decoder()->srcpad) || gst_video_decoder_negotiate(decoder());
  GstVideoInfo info;
  read_video_info(plan->caps.get(), info);
  const CodecStatePtr state(gst_video_decoder_set_output_state(decoder(), GST_VIDEO_INFO_FORMAT(&info),
                                                               info.width, info.height, nullptr));
  state->info = info;
  state->caps = share(plan->caps.get()).release();
  const Latency delay = latency(info.fps_n, info.fps_d);
  gst_video_decoder_set_latency(decoder(), delay.min, delay.max);
  return gst_video_decoder_negotiate(decoder());
}

// A failure is met again with the frame.
void Decoder::negotiate_first(const std::shared_ptr<const OutputPlan>& plan) {
  if (!apply(plan)) applied_plan_.reset();
}

// The base class insists on a pool, though our frames come from the outlet.
gboolean Decoder::decide_allocation(GstQuery* query) {
  offered_ = OfferedMemory(query);
  if (!unused_pool_) {
    unused_pool_.reset(gst_buffer_pool_new());
    gst_buffer_pool_set_config(unused_pool_.get(), gst_buffer_pool_get_config(unused_pool_.get()));
  }
  gst_query_add_allocation_pool(query, unused_pool_.get(), 0, 0, 0);
  return TRUE;
}

// The base class would answer with the present caps alone, and decodebin's pad is linked only once it has
// them.
bool Decoder::source_query(GstQuery* query) {
  const CapsPtr current(GST_QUERY_TYPE(query) == GST_QUERY_CAPS ? gst_pad_get_current_caps(decoder()->srcpad)
                                                                : nullptr);
  if (!current) return base_class<GstVideoDecoderClass>().src_query(decoder(), query);
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  CapsPtr possible = in_any_output_format(current.get(), may_use_cuda());
  if (filter) possible.reset(gst_caps_intersect_full(filter, possible.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, possible.get());
  return true;
}

}  // namespace cudaimage::plugin
