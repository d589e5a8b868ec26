#include "plugin/gst/stream_orientation.hpp"

#include <gst/video/video.h>

#include <utility>

#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/neighbours.hpp"
#include "plugin/gst/orientation_tag.hpp"

namespace cudaimage::plugin {
namespace {

// Early in 1.22, the stock elements leave the tag that they have followed.
bool was_turned_upright(GstPad* sink_pad) {
  bool turned = false;
  walk_from(sink_pad, [&](GstElement* element) {
    GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
    if (is_a(element, "videoflip") || is_a(element, "glvideoflip") || is_a(element, "vapostproc"))
      g_object_get(element, "video-direction", &direction, nullptr);
    turned |= direction == GST_VIDEO_ORIENTATION_AUTO;
    return !turned && !is_a(element, "taginject");
  });
  return turned;
}

bool was_turned(GstBuffer* frame) {
  if (!file_metadata_of(frame)) return false;
  const std::optional<jpeg::Affine> places = derivation_of(frame, 0, 0).places;
  return !places || places->is_turned();
}

}  // namespace

// Lists without an orientation change nothing: elements upstream each send their own.
bool StreamOrientation::take(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) scopes_ = {};
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return false;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  const gchar* value = nullptr;
  if (!gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value)) return false;
  scopes_.at(gst_tag_list_get_scope(tags)) = orientation_from_tag(value).value_or(Orientation::Upright);
  return true;
}

Orientation StreamOrientation::at(GstPad* sink_pad) const {
  const Orientation stated =
      scopes_[GST_TAG_SCOPE_STREAM].value_or(scopes_[GST_TAG_SCOPE_GLOBAL].value_or(Orientation::Upright));
  return stated == Orientation::Upright || was_turned_upright(sink_pad) ? Orientation::Upright : stated;
}

std::optional<Orientation> StreamOrientation::of_late_frame(GstBuffer* frame, GstPad* sink_pad) {
  const Orientation stated = at(sink_pad);
  const std::optional<Orientation> last = std::exchange(stated_at_last_frame_, stated);
  const bool is_repeated = GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_GAP);
  if (last == stated) return late_ = is_repeated ? late_ : std::nullopt;
  late_.reset();
  walk_from(sink_pad, [&](GstElement* element) {
    const jpeg::Metadata* file = file_metadata_of(frame);
    if (is_a(element, "videorate")) late_ = file ? file->orientation : Orientation::Upright;
    return !late_;
  });
  if (late_ == stated || (!last && stated == Orientation::Upright && was_turned(frame))) late_.reset();
  return late_;
}

}  // namespace cudaimage::plugin
