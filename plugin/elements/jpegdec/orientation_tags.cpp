#include "plugin/elements/jpegdec/orientation_tags.hpp"

#include <utility>

#include "plugin/gst/orientation_tag.hpp"

namespace cudaimage::plugin {

void OrientationTags::begin_stream() {
  held_back_.reset();
  announced_.reset();
  frames_state_orientation_ = false;
}

void OrientationTags::hold_back(EventPtr& tags) {
  GstTagList* list = nullptr;
  gst_event_parse_tag(tags.get(), &list);
  const gchar* value = nullptr;
  if (!gst_tag_list_peek_string_index(list, GST_TAG_IMAGE_ORIENTATION, 0, &value)) return;
  held_back_ = orientation_from_tag(value);
  GstTagList* others = gst_tag_list_copy(list);
  gst_tag_list_remove_tag(others, GST_TAG_IMAGE_ORIENTATION);
  tags.reset(gst_event_new_tag(others));
}

void OrientationTags::announce(const Frame& frame) {
  if (std::exchange(announced_, frame) == frame) return;
  // Frames that say nothing leave a container's rotation in force. Once one has spoken, upstream's value
  // may be a parser's leftover from it.
  frames_state_orientation_ |= frame.stored != Orientation::Upright;
  const Orientation own = frame.turned ? Orientation::Upright : frame.stored;
  const char* value = orientation_tag(frames_state_orientation_ ? own : frame.upstream.value_or(own));
  const MiniPtr<GstTagList> tags(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, value, nullptr));
  gst_video_decoder_merge_tags(decoder_, tags.get(),
                               frames_state_orientation_ ? GST_TAG_MERGE_REPLACE : GST_TAG_MERGE_KEEP);
}

}  // namespace cudaimage::plugin
