#include "plugin/elements/tensor/tensor_maker.hpp"

#include "engine/operations/costs.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/elements/tensor/slice_job.hpp"
#include "plugin/gst/memory_caps.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/raw_caps.hpp"

namespace cudaimage::plugin {

// The functions here stand where a base class's would: behind the queue.
GstElement* TensorMaker::with_pads(GstElement* element) {
  const auto new_pad = [element](const char* name) {
    return gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
  };
  GstPad *sink = new_pad("sink"), *source = new_pad("src");
  const GstPadChainFunction on_buffer = [](GstPad*, GstObject* parent, GstBuffer* buffer) {
    return gst_pad_push(of<TensorMaker>(parent).downstream().pad(), buffer);
  };
  const GstPadEventFunction on_event = [](GstPad*, GstObject* parent, GstEvent* event) -> gboolean {
    return of<TensorMaker>(parent).forward(EventPtr(event));
  };
  const GstPadQueryFunction on_query = [](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
    auto& self = of<TensorMaker>(parent);
    return GST_PAD_IS_SINK(pad) ? self.answer_sink_query(query) : self.answer_source_query(query);
  };
  gst_pad_set_chain_function(sink, on_buffer);
  gst_pad_set_event_function(sink, on_event);
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
  for (GstPad* pad : {sink, source}) {
    gst_pad_set_query_function(pad, on_query);
    gst_element_add_pad(element, pad);
  }
  return element;
}

TensorMaker::TensorMaker(GstElement* element)
    : Codec(with_pads(element)),
      alarm_(sink_pad(), [this] { reporter().succeeds([this] { submit_slice(true, true); }); }) {}

void TensorMaker::init_class(GstElementClass* element_class) {
  Codec::init_class(element_class);
  add_pad_template(element_class, "sink", GST_PAD_SINK,
                   CapsPtr(gst_caps_merge(raw_template_caps(kFilterFormats).release(),
                                          gst_caps_new_empty_simple("image/jpeg"))));
  add_pad_template(element_class, "src", GST_PAD_SRC,
                   CapsPtr(gst_caps_from_string(
                       "tensor/strided, dims-order=row-major, type={float32, float16, bfloat16, uint8}")));
  add_tensor_properties(Properties(element_class, &TensorMaker::request_, Mutable::WhenStopped));
  register_tensor_meta();
}

void TensorMaker::start() {
  const TensorRequest request = request_.get();
  settings_ = request.settings();
  batch_ = request.batch;
  timeout_ = request.timeout;
  Codec::start();
  expect_frames_of(codec_cost(int64_t{settings_.width} * settings_.height));
  splitter_.emplace(device(), reporter());
  raw_format_.reset();
  frame_duration_ = GST_CLOCK_TIME_NONE;
  next_index_ = index_after_flush_ = 0;
}

void TensorMaker::stop() {
  stop_delivery();
  alarm_.stop();
  open_.reset();
  splitter_.reset();
}

void TensorMaker::add_stats(GstStructure* structure, const Stats& stats) const {
  Codec::add_stats(structure, stats);
  gst_structure_set(structure, "dropped", G_TYPE_UINT64, stats.dropped.load(), nullptr);
}

GstFlowReturn TensorMaker::receive(BufferPtr buffer) {
  if (alarm_.is_due()) {
    if (const GstFlowReturn flow = submit_slice(true); flow != GST_FLOW_OK) return flow;
  }
  if (!splitter_) throw Stopped();
  if (!raw_format_) {
    const bool must_not_wait = buffer->pool || is_live();  // the source may have few buffers
    return add_files(splitter_->push(std::move(buffer), settings_.max_pixels), must_not_wait);
  }
  Slice& slice = add_slot(buffer.get());
  slice.frame = std::move(buffer);
  slice.format = *raw_format_;
  return submit_slice(slice.end() == batch_);
}

GstFlowReturn TensorMaker::add_files(std::vector<CodedFrame> files, bool must_not_wait) {
  for (CodedFrame& file : files) {
    if (file.only_tables) continue;
    Slice& slice = add_slot(file.stamp.get());
    for (const CodedFrame::Picture& picture : file.pictures) slice.file_bytes += picture.file.bytes.size();
    slice.files.push_back(std::move(file));
    const bool ends_batch = slice.end() == batch_;
    if (!ends_batch && !must_not_wait && slice.files.size() < tensor::kSliceFiles &&
        slice.file_bytes < tensor::kSliceBytes)
      continue;
    if (const GstFlowReturn flow = submit_slice(ends_batch); flow != GST_FLOW_OK) return flow;
  }
  return GST_FLOW_OK;
}

TensorMaker::Slice& TensorMaker::add_slot(GstBuffer* stamp) {
  if (!open_) {
    open_ = Slice{std::make_shared<OutputBatch>(device(), settings_, batch_)};
    open_->batch->is_discontinuous = GST_BUFFER_IS_DISCONT(stamp);
    if (timeout_ > 0) alarm_.set(Alarm::Clock::now() + std::chrono::nanoseconds(timeout_));
  }
  const GstClockTime usual = frame_duration_;
  const bool is_counted = !GST_BUFFER_PTS_IS_VALID(stamp) && GST_CLOCK_TIME_IS_VALID(usual);
  open_->slots.push_back(
      {next_index_, is_counted ? segment().start + (next_index_ - index_after_flush_) * usual : stamp->pts,
       GST_BUFFER_DURATION_IS_VALID(stamp) ? stamp->duration : usual, damage_flags_of(stamp)});
  ++next_index_;
  return *open_;
}

// The alarm's thread must not deliver: an application may stop us from there, and stopping waits for it.
GstFlowReturn TensorMaker::submit_slice(bool ends_batch, bool from_alarm) {
  if (ends_batch) alarm_.set(Alarm::kNever);
  if (!open_ || (!ends_batch && open_->slots.empty())) return GST_FLOW_OK;
  Slice slice = *std::exchange(open_, std::nullopt);
  slice.ends_batch = ends_batch;
  if (const GstFlowReturn flow = wait_for_room(); flow != GST_FLOW_OK) return flow;
  if (!ends_batch) open_ = Slice{slice.batch, slice.end()};
  const bool keeps_the_host_busy =
      !may_use_cuda() ||
      (!is_live() && (!slice.frame || is_foreign(slice.frame.get(), slice.format, device())));
  auto job = std::make_unique<SliceJob>(*this, std::move(slice));
  if (from_alarm) return queue().add(std::move(job), RunOn::Worker);
  return submit(std::move(job), keeps_the_host_busy ? RunOn::Worker : RunOn::Caller);
}

void TensorMaker::take_caps(GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const auto [frames, seconds] = fraction_field(structure, "framerate").value_or(Fraction{});
  frame_duration_ = frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : GST_CLOCK_TIME_NONE;
  if (gst_structure_has_name(structure, "image/jpeg")) {
    gboolean parsed = FALSE;
    gst_structure_get_boolean(structure, "parsed", &parsed);
    splitter_->source.parsed = parsed;
    raw_format_.reset();
    return;
  }
  add_files(splitter_->finish(settings_.max_pixels), false);
  submit_slice(false);
  raw_format_ = RawFormat::from_caps(caps);
}

void TensorMaker::receive_event(EventPtr& event) {
  if (!splitter_) throw Stopped();
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    take_caps(caps);
  } else if (type == GST_EVENT_FLUSH_STOP) {
    splitter_->reset();
    index_after_flush_ = next_index_;
    open_.reset();
    alarm_.set(Alarm::kNever);
  } else if (type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE || type == GST_EVENT_STREAM_START) {
    add_files(splitter_->finish(settings_.max_pixels), false);
    if (splitter_) submit_slice(true);
  } else if (type == GST_EVENT_SEGMENT) {
    const GstSegment* next = nullptr;
    gst_event_parse_segment(event.get(), &next);
    splitter_->take_segment(*next, sink_pad());
    // A batch has the time of its first picture, which means nothing in another segment.
    if (next->format == GST_FORMAT_TIME && !gst_segment_is_equal(next, &segment())) submit_slice(true);
  }
}

void TensorMaker::announce_caps() {
  GstPad* source = downstream().pad();
  if (gst_pad_has_current_caps(source)) return;
  const CapsPtr caps = request_.get().caps();
  if (gst_pad_is_linked(source) && !gst_pad_peer_query_accept_caps(source, caps.get()) &&
      !GST_PAD_IS_FLUSHING(source))
    throw NegotiationError(
        describe_mismatch(caps.get(), CapsPtr(gst_pad_peer_query_caps(source, nullptr)).get()));
  gst_pad_push_event(source, gst_event_new_caps(caps.get()));
}

bool TensorMaker::forward(EventPtr event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if ((type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT) &&
      !reporter().succeeds([this] { announce_caps(); }))
    return false;
  if (type == GST_EVENT_CAPS) return true;
  if (type == GST_EVENT_SEGMENT) {
    const guint32 number = gst_event_get_seqnum(event.get());
    event.reset(gst_event_new_segment(&segment()));
    gst_event_set_seqnum(event.get(), number);
  }
  return gst_pad_event_default(sink_pad(), GST_OBJECT(element()), event.release());
}

bool TensorMaker::answer_sink_query(GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return true;
  }
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
    return gst_pad_query_default(sink_pad(), GST_OBJECT(element()), query);
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  gst_query_set_caps_result(
      query,
      answer_caps(CapsPtr(gst_pad_get_pad_template_caps(sink_pad())).get(), filter, may_use_cuda()).get());
  return true;
}

bool TensorMaker::answer_source_query(GstQuery* query) {
  const TensorRequest request = request_.get();
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
    GstCaps* filter = nullptr;
    gst_query_parse_caps(query, &filter);
    gst_query_set_caps_result(query,
                              (filter ? intersection(filter, request.caps().get()) : request.caps()).get());
    return true;
  }
  if (!gst_pad_query_default(downstream().pad(), GST_OBJECT(element()), query)) return false;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return true;
  // The first picture of a batch waits for the last.
  const GstClockTime frame = frame_duration_;
  GstClockTime wait =
      GST_CLOCK_TIME_IS_VALID(frame) || request.batch == 1 ? frame * (request.batch - 1) : request.timeout;
  if (request.timeout > 0) wait = std::min(wait, request.timeout);
  wait += latency(0, 1).min;
  gboolean live = FALSE;
  GstClockTime least = 0, most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  gst_query_set_latency(query, live, least + wait, GST_CLOCK_TIME_IS_VALID(most) ? most + wait : most);
  return true;
}

bool add_cudatensor(GstPlugin* plugin) { return Element::add_to<TensorMaker>(plugin); }

}  // namespace cudaimage::plugin
