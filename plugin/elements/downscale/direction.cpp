#include "plugin/elements/downscale/direction.hpp"

#include <utility>

#include "plugin/gst/orientation_tag.hpp"

namespace cudaimage::plugin {

using enum jpeg::Orientation;

jpeg::Orientation Direction::turn(GstVideoOrientationMethod method) const {
  constexpr std::array kByMethod = {Upright,          Rotate90,  Rotate180, Rotate270, MirrorHorizontally,
                                    MirrorVertically, Transpose, Transverse};
  if (method == GST_VIDEO_ORIENTATION_CUSTOM)
    throw std::runtime_error("video-direction=custom names no turn. Choose another value");
  if (method != GST_VIDEO_ORIENTATION_AUTO) return kByMethod.at(method);
  return scopes_[GST_TAG_SCOPE_STREAM].orientation.value_or(
      scopes_[GST_TAG_SCOPE_GLOBAL].orientation.value_or(Upright));
}

void Direction::pass(EventPtr& event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_STREAM_START) scopes_ = {};
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_TAG) return;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event.get(), &tags);
  Scope& scope = scopes_.at(gst_tag_list_get_scope(tags));
  scope.tags.reset(gst_tag_list_ref(tags));
  const gchar* value = nullptr;
  if (!gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value)) return;
  scope.orientation = orientation_from_tag(value).value_or(Upright);
  if (resets_) event = event_for(scope);
}

void Direction::follow(GstVideoOrientationMethod method, GstPad* source_pad) {
  const bool resets = method == GST_VIDEO_ORIENTATION_AUTO;
  if (std::exchange(resets_, resets) == resets) return;
  for (const GstTagScope scope : {GST_TAG_SCOPE_GLOBAL, GST_TAG_SCOPE_STREAM}) {
    if (scopes_[scope].orientation) gst_pad_push_event(source_pad, event_for(scopes_[scope]).release());
  }
}

EventPtr Direction::event_for(const Scope& scope) const {
  GstTagList* tags = gst_tag_list_copy(scope.tags.get());
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION,
                   orientation_tag(resets_ ? Upright : *scope.orientation), nullptr);
  return EventPtr(gst_event_new_tag(tags));
}

}  // namespace cudaimage::plugin
