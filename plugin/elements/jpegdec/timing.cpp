#include "plugin/elements/jpegdec/timing.hpp"

#include <gst/base/gstbasesink.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "plugin/gst/neighbours.hpp"

namespace cudaimage::plugin {
namespace {

// Sources of bytes give their first buffer the time 0, which says nothing.
bool tells_time(GstClockTime time) { return GST_CLOCK_TIME_IS_VALID(time) && time > 0; }

// What the elements after the decoder do with the frames' times.
struct Needs {
  bool a_rate = false, times = false, waits_for_them = false;
};

Needs needs_behind(GstPad* source_pad) {
  Needs needs;
  walk_from(source_pad, [&](GstElement* element) {
    const char* kinds = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
    const auto is = [kinds](const char* kind) { return kinds && std::strstr(kinds, kind); };
    needs.a_rate |= is_a(element, "avimux");
    needs.times |= is("Muxer") || is("Payloader") || is("Compositor") || is_a(element, "videorate");
    needs.waits_for_them |= GST_IS_BASE_SINK(element) && gst_base_sink_get_sync(GST_BASE_SINK(element));
    return true;
  });
  return needs;
}

}  // namespace

void Timing::take_caps(GstCaps* caps) {
  caps_ = share(caps);
  stated_rate_ = fraction_field(gst_caps_get_structure(caps, 0), "framerate").value_or(Fraction{0, 1});
  if (stated_rate_.numerator > 0) kind_.reset();
  if (kind_ == Kind::Untimed) add_rate_to_caps();
}

void Timing::begin_segment(const GstSegment& segment) {
  in_time_segment_ = segment.format == GST_FORMAT_TIME;
  last_input_time_ = GST_CLOCK_TIME_NONE;
}

void Timing::flush(uint64_t next_index) {
  held_.clear();
  index_after_flush_ = next_index;
}

// Nothing while that is open.
std::optional<Timing::Kind> Timing::judge(bool ends, bool max_rate_is_set) const {
  auto pictures = std::views::filter(held_, [](const CodedFrame& frame) { return !frame.pictures.empty(); });
  if (pictures.empty()) return std::nullopt;
  const auto has_time = [](const CodedFrame& frame) { return tells_time(frame.stamp->pts); };
  if (stated_rate_.numerator > 0) return Kind::AsStated;
  const Needs needs = needs_behind(source_pad_);
  if (needs.a_rate) return Kind::Untimed;
  if (std::ranges::any_of(held_, has_time)) return Kind::AsStated;
  const bool reads_files = Splitter::reads_files(sink_pad_);
  // At any other rate than the camera's own, a display would drop its frames or fall behind.
  if (!reads_files && needs.waits_for_them && !needs.times && !max_rate_is_set) return Kind::ShownAtOnce;
  constexpr size_t kMostHeld = 16;  // so many bad inputs after a picture are a stream too
  if (std::ranges::distance(pictures) > 1 || held_.size() > kMostHeld) return Kind::Untimed;
  if (ends) return Kind::AsStated;
  if (reads_files || (needs.times && !in_time_segment_)) return std::nullopt;
  // An application may send the next frame only when it has this one, so the picture itself must tell.
  const CodedFrame& first = pictures.front();
  const bool is_timed = in_time_segment_ && GST_BUFFER_PTS_IS_VALID(first.stamp.get());
  return is_timed || !first.pictures[0].header.metadata.exif.empty() ? Kind::AsStated : Kind::Untimed;
}

std::vector<CodedFrame> Timing::pass(std::vector<CodedFrame> frames, bool ends, bool max_rate_is_set) {
  if (kind_ && held_.empty()) return frames;
  std::ranges::move(frames, std::back_inserter(held_));
  kind_ = judge(ends, max_rate_is_set);
  if (kind_ == Kind::Untimed) assume_rate(max_rate_is_set);
  const auto first_picture =
      std::ranges::find_if(held_, [](const CodedFrame& frame) { return !frame.pictures.empty(); });
  const auto end = kind_ ? held_.end() : first_picture;
  std::vector<CodedFrame> ready(std::make_move_iterator(held_.begin()), std::make_move_iterator(end));
  held_.erase(held_.begin(), end);
  return ready;
}

// A rate that downstream asks for counts, unless max-rate has the last word.
void Timing::assume_rate(bool max_rate_is_set) {
  assumed_rate_ = kUsualRate;
  const CapsPtr taken(gst_caps_make_writable(gst_pad_peer_query_caps(source_pad_, nullptr)));
  if (!max_rate_is_set && gst_caps_get_size(taken.get()) > 0) {
    GstStructure* first = gst_caps_get_structure(taken.get(), 0);
    fixate_field(first, "framerate", kUsualRate);
    assumed_rate_ = fraction_field(first, "framerate").value_or(kUsualRate);
  }
  add_rate_to_caps();
  if (assumed_rate_.numerator > 0) return;
  assumed_rate_ = kUsualRate;
  kind_ = Kind::AsStated;
}

void Timing::add_rate_to_caps() {
  with_rate_.reset(caps_ ? gst_caps_copy(caps_.get()) : gst_caps_new_empty_simple("image/jpeg"));
  set_field(gst_caps_get_structure(with_rate_.get(), 0), "framerate", assumed_rate_);
}

// Of frames that a network source has read at once, only the first has a time.
void Timing::stamp(CodedFrame& frame, const GstSegment& segment) {
  if (GST_BUFFER_PTS_IS_VALID(frame.stamp.get())) last_input_time_ = frame.stamp->pts;
  if (stated_rate_.numerator > 0 || GST_BUFFER_PTS_IS_VALID(frame.stamp.get())) return;
  if (kind_ == Kind::ShownAtOnce && !tells_time(last_input_time_)) return;
  frame.stamp->pts = tells_time(last_input_time_) ? last_input_time_ : time_of(frame, segment);
}

GstClockTime Timing::time_of(const CodedFrame& frame, const GstSegment& segment) const {
  if (GST_BUFFER_PTS_IS_VALID(frame.stamp.get())) return frame.stamp->pts;
  const auto [frames, seconds] = stated_rate_.numerator > 0 ? stated_rate_ : assumed_rate_;
  return segment.start +
         gst_util_uint64_scale_int((frame.index - index_after_flush_) * GST_SECOND, seconds, frames);
}

}  // namespace cudaimage::plugin
