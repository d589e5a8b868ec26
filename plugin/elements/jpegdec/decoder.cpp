#include "plugin/elements/jpegdec/decoder.hpp"

#include <utility>

#include "plugin/elements/elements.hpp"
#include "plugin/elements/jpegdec/frame_job.hpp"
#include "plugin/gst/orientation_tag.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {
namespace {

GQuark task_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-decoder-task");
  return quark;
}

FrameShape shape_of(const CodedFrame& coded, jpeg::Orientation turn, GstCaps* input_caps) {
  const jpeg::Header& header = coded.pictures[0].header;
  FrameShape shape{header.width, header.height, header.natural_format, header.full_range,
                   coded.pictures.size() == 2};
  if (shape.two_fields) {
    shape.height += coded.pictures[1].header.height;
  } else {
    shape.pixel_aspect_width = header.metadata.pixel_aspect_width;
    shape.pixel_aspect_height = header.metadata.pixel_aspect_height;
  }
  if (input_caps) {
    gst_structure_get_fraction(gst_caps_get_structure(input_caps, 0), "pixel-aspect-ratio",
                               &shape.pixel_aspect_width, &shape.pixel_aspect_height);
  }
  if (jpeg::swaps_sides(turn)) {
    std::swap(shape.width, shape.height);
    std::swap(shape.pixel_aspect_width, shape.pixel_aspect_height);
    if (shape.natural_format == Format::Y42B) shape.natural_format = Format::Y444;  // no format has 4:4:0
  }
  return shape;
}

// The base class insists on a pool, though our frames come from the outlet.
gboolean add_unused_pool(GstVideoDecoder*, GstQuery* query) {
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  const ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
  gst_buffer_pool_set_config(pool.get(), gst_buffer_pool_get_config(pool.get()));
  gst_query_add_allocation_pool(query, pool.get(), 0, 0, 0);
  return TRUE;
}

}  // namespace

Decoder::Decoder(GstElement* element) : Codec(element) {
  gst_video_decoder_set_packetized(decoder(), TRUE);
  gst_video_decoder_set_max_errors(decoder(), -1);
  gst_video_decoder_set_use_default_pad_acceptcaps(decoder(), TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(decoder()->sinkpad);
}

void Decoder::init_class(GstElementClass* element_class) {
  Codec::init_class(element_class);
  CapsPtr jpeg_caps(gst_caps_new_empty_simple("image/jpeg"));
  add_pad_template(element_class, "sink", GST_PAD_SINK, jpeg_caps);
  add_pad_template(element_class, "src", GST_PAD_SRC, raw_template_caps(kOutputFormats));

  const Properties properties(element_class, &Decoder::settings_);
  properties.add(&Settings::auto_orient, "auto-orient",
                 "Turn the pixels upright as EXIF says, instead of sending a tag");
  properties.add(&Settings::placeholders, "placeholders",
                 "Put out a grey corrupted frame for each input that is dropped");
  properties.add(&Settings::max_pixels, "max-pixels", "Frames with more pixels are dropped", uint64_t{1},
                 G_MAXUINT64);

  GstVideoDecoderClass& base = *GST_VIDEO_DECODER_CLASS(element_class);
  base.decide_allocation = add_unused_pool;
  base.drain = [](GstVideoDecoder*) { return GST_FLOW_OK; };
  base.stop = [](GstVideoDecoder* self) { return of<Decoder>(self).stop_delivery(); };
  base.getcaps = [](GstVideoDecoder* self, GstCaps* filter) {
    return input_caps_for(self, !of<Decoder>(self).settings_.get().auto_orient, filter).release();
  };
  base.set_format = [](GstVideoDecoder* self, GstVideoCodecState* state) -> gboolean {
    auto& owner = of<Decoder>(self);
    owner.input_caps_ = share(state->caps);
    ++owner.generation_;
    gboolean parsed = FALSE;
    gst_structure_get_boolean(gst_caps_get_structure(state->caps, 0), "parsed", &parsed);
    Splitter::Source& source = owner.splitter_->source;
    source = {parsed != FALSE, source.timed, state->info.width, state->info.height};
    return TRUE;
  };
  base.handle_frame = [](GstVideoDecoder* self, GstVideoCodecFrame* frame) {
    auto& owner = of<Decoder>(self);
    return owner.guard([&] { return owner.handle_frame(CodecFramePtr(frame)); });
  };
  base.src_event = [](GstVideoDecoder* self, GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) ++of<Decoder>(self).generation_;
    return parent_class<GstVideoDecoderClass>(self)->src_event(self, event);
  };
}

void Decoder::start() {
  splitter_.emplace();
  stage_.emplace(device());
  faults_.emplace(*this);
  had_input_ = false;
}

void Decoder::stop() {
  splitter_.reset();
  stage_.reset();
  last_shape_.reset();
  waiting_placeholders_.clear();
  input_caps_.reset();
  plan_ = applied_plan_ = nullptr;
  announced_orientation_.reset();
}

void Decoder::add_stats(GstStructure* structure, const Stats& stats) const {
  Codec::add_stats(structure, stats);
  gst_structure_set(structure, "damaged", G_TYPE_UINT64, stats.damaged.load(), "dropped", G_TYPE_UINT64,
                    stats.dropped.load(), nullptr);
}

GstFlowReturn Decoder::receive(BufferPtr buffer) {
  had_input_ = true;
  return submit_frames(splitter_->push(std::move(buffer), settings_.get().max_pixels));
}

void Decoder::before_drain(GstEvent* event) {
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_STOP:
      splitter_->reset();
      waiting_placeholders_.clear();
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_START:
      submit_frames(splitter_->finish(settings_.get().max_pixels));
      break;
    case GST_EVENT_SEGMENT: {
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(event, &segment);
      splitter_->source.timed = segment->format == GST_FORMAT_TIME;

      break;
    }
    default:
      break;
  }
}

void Decoder::after_drain(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP) announced_orientation_.reset();
  if (type == GST_EVENT_STREAM_START) frames_state_orientation_ = false;
  // A demuxer's segment may be empty, as after a seek to the end.
  const bool nothing_was_due = !had_input_ && splitter_->source.timed;
  if (type != GST_EVENT_EOS || last_shape_ || nothing_was_due || failed()) return;
  std::string cause = faults_->first_cause();
  if (!had_input_) cause = "not a JPEG: the stream is empty";
  // Any large file holds bytes that look like an SOI, and the cause found there would mislead on its own.
  if (cause.empty() || (splitter_->began_with_other_data() && !cause.starts_with("not a JPEG"))) {
    cause = "not a JPEG: the stream does not begin with a start-of-image marker" +
            (cause.empty() ? "" : ". Further on: " + cause);
  }
  GST_ELEMENT_ERROR(element(), STREAM, DECODE, ("No frame could be decoded: %s", cause.c_str()), (nullptr));
}

GstFlowReturn Decoder::submit_frames(std::vector<CodedFrame> frames) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (CodedFrame& coded : frames) {
    flow = coded.pictures.empty() ? submit_unusable(std::move(coded)) : submit_picture(std::move(coded));
    if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) break;
  }
  return flow;
}

GstFlowReturn Decoder::submit_picture(CodedFrame coded) {
  const bool turns = settings_.get().auto_orient && coded.pictures.size() == 1;
  const jpeg::Orientation turn =
      turns ? coded.pictures[0].header.metadata.orientation : jpeg::Orientation::Upright;
  const FrameShape shape = shape_of(coded, turn, input_caps_.get());
  last_shape_ = shape;
  expect_frames_of(shape.width, shape.height);
  for (BufferPtr& stamp : std::exchange(waiting_placeholders_, {})) {
    const GstFlowReturn flow =
        submit_task({{std::move(stamp), {}, {}}, shape, jpeg::Orientation::Upright, false});
    if (flow != GST_FLOW_OK) return flow;
  }
  // Backwards, the base class would hold any number of pinned frames.
  if (decoder()->input_segment.rate > 0) {
    for (CodedFrame::Picture& picture : coded.pictures) stage_->pin(picture);
  }
  return submit_task({std::move(coded), shape, turn});
}

GstFlowReturn Decoder::submit_unusable(CodedFrame coded) {
  const bool placeholders = settings_.get().placeholders;
  if (last_shape_ || !placeholders)
    return submit_task({std::move(coded), placeholders ? last_shape_ : std::nullopt});
  // The base class sees this input only once its placeholder has a size. Nothing is in flight yet.
  const GstClockTime timestamp = GST_BUFFER_PTS(coded.stamp.get());
  waiting_placeholders_.push_back(std::move(coded.stamp));
  queue().drain();
  return faults_->bad_frame(FaultLog::Outcome::Dropped, coded.index, timestamp, coded.fault);
}

// The task rides on its buffer, since in reverse playback the base class holds buffers back.
GstFlowReturn Decoder::submit_task(Task task) {
  BufferPtr stamp = std::move(task.coded.stamp);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(stamp.get()), task_quark(), new Task(std::move(task)),
                            [](gpointer owned) { delete static_cast<Task*>(owned); });
  return submit(std::move(stamp));
}

GstFlowReturn Decoder::handle_frame(CodecFramePtr frame) {
  const std::unique_ptr<Task> task(
      static_cast<Task*>(gst_mini_object_steal_qdata(GST_MINI_OBJECT(frame->input_buffer), task_quark())));
  if (!task) throw std::logic_error("a frame reached the decoder without its header");
  const bool late = gst_video_decoder_get_max_decode_time(decoder(), frame.get()) < 0;
  GST_LOG_OBJECT(element(), "input %" G_GUINT64_FORMAT "%s", task->coded.index, late ? " is late" : "");
  std::shared_ptr<const OutputPlan> plan;
  if (task->shape && !late) plan = plan_for(*task->shape);
  auto job = std::make_unique<FrameJob>(*this, std::move(frame), std::move(*task), std::move(plan));
  if (decoder()->input_segment.rate > 0) {
    queue().push(std::move(job));
    return GST_FLOW_OK;
  }
  // Backwards, the base class collects the frames of a group as it goes.
  queue().run_now(*job);
  return job->deliver();
}

std::shared_ptr<const Decoder::OutputPlan> Decoder::plan_for(const FrameShape& shape) {
  const StreamLock lock(decoder()->stream_lock);
  const unsigned generation = generation_;
  if (plan_ && plan_->shape == shape && plan_->generation == generation) return plan_;
  CapsPtr caps = choose_output_caps(*this, decoder()->srcpad, shape, input_caps_.get());
  std::shared_ptr<Outlet> outlet =
      Outlet::open(*this, decoder()->srcpad, caps.get(), plan_ ? plan_->outlet : nullptr);
  return plan_ = std::make_shared<const OutputPlan>(
             OutputPlan{shape, std::move(caps), std::move(outlet), generation});
}

bool Decoder::apply(const std::shared_ptr<const OutputPlan>& plan) {
  const std::shared_ptr<const OutputPlan> previous = std::exchange(applied_plan_, plan);
  if (previous == plan || (previous && gst_caps_is_equal(previous->caps.get(), plan->caps.get())))
    return true;
  GstVideoInfo info;
  gst_video_info_from_caps(&info, plan->caps.get());
  {
    const StreamLock lock(decoder()->stream_lock);
    const CodecStatePtr state(gst_video_decoder_set_output_state(decoder(), GST_VIDEO_INFO_FORMAT(&info),
                                                                 info.width, info.height, nullptr));
    state->info = info;
    state->caps = share(plan->caps.get()).release();
  }
  const Latency delay = latency(info.fps_n, info.fps_d);
  gst_video_decoder_set_latency(decoder(), delay.min, delay.max);
  return gst_video_decoder_negotiate(decoder());
}

void Decoder::announce(jpeg::Orientation stored, bool turned) {
  if (std::exchange(announced_orientation_, {{stored, turned}}) == std::pair(stored, turned)) return;
  const char* value = orientation_tag(turned ? jpeg::Orientation::Upright : stored);
  const MiniPtr<GstTagList> tags(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, value, nullptr));
  // Frames that say nothing leave a container's rotation in force. Once one has spoken, upstream's value
  // may be a parser's leftover from it.
  frames_state_orientation_ |= stored != jpeg::Orientation::Upright;
  gst_video_decoder_merge_tags(decoder(), tags.get(),
                               frames_state_orientation_ ? GST_TAG_MERGE_REPLACE : GST_TAG_MERGE_KEEP);
}

bool add_cudajpegdec(GstPlugin* plugin) { return Element::add_to<Decoder>(plugin); }

}  // namespace cudaimage::plugin
