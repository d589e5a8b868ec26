#include "plugin/elements/downscale/direction.hpp"

#include <utility>

#include "plugin/gst/orientation_tag.hpp"

namespace cudaimage::plugin {

using enum Orientation;

Orientation Direction::turn(GstVideoOrientationMethod method, GstPad* sink_pad) const {
  constexpr std::array kByMethod = {Upright,          Rotate90,  Rotate180, Rotate270, MirrorHorizontally,
                                    MirrorVertically, Transpose, Transverse};
  if (method == GST_VIDEO_ORIENTATION_CUSTOM)
    throw std::runtime_error("video-direction=custom names no turn. Choose another value");
  return method == GST_VIDEO_ORIENTATION_AUTO ? orientation_.at(sink_pad) : kByMethod.at(method);
}

void Direction::pass(EventPtr& event) {
  const bool states_orientation = orientation_.take(event.get());
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_TAG) return;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event.get(), &tags);
  const GstTagScope scope = gst_tag_list_get_scope(tags);
  tags_.at(scope).reset(gst_tag_list_ref(tags));
  if (states_orientation && resets_) event = event_for(scope);
}

void Direction::follow(GstVideoOrientationMethod method, GstPad* source_pad) {
  const bool resets = method == GST_VIDEO_ORIENTATION_AUTO;
  if (std::exchange(resets_, resets) == resets) return;
  for (const GstTagScope scope : {GST_TAG_SCOPE_GLOBAL, GST_TAG_SCOPE_STREAM}) {
    if (orientation_.in_scope(scope)) gst_pad_push_event(source_pad, event_for(scope).release());
  }
}

EventPtr Direction::event_for(GstTagScope scope) const {
  GstTagList* tags = gst_tag_list_copy(tags_.at(scope).get());
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION,
                   orientation_tag(resets_ ? Upright : orientation_.in_scope(scope).value_or(Upright)),
                   nullptr);
  return EventPtr(gst_event_new_tag(tags));
}

}  // namespace cudaimage::plugin
