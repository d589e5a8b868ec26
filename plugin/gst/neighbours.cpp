#include "plugin/gst/neighbours.hpp"

#include <gst/video/gstvideodecoder.h>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {
namespace {

using Visit = std::function<bool(GstElement*)>;

gboolean step(GstPad* pad, gpointer visit) {
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(pad));
  if (!peer) return FALSE;
  const ObjectPtr<GstElement> element(gst_pad_get_parent_element(peer.get()));
  if (element && (GST_IS_VIDEO_DECODER(element.get()) || !(*static_cast<const Visit*>(visit))(element.get())))
    return FALSE;
  return gst_pad_forward(peer.get(), step, visit);
}

}  // namespace

bool is_a(GstElement* element, const char* factory_name) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory && g_strcmp0(GST_OBJECT_NAME(factory), factory_name) == 0;
}

void walk_from(GstPad* pad, const Visit& visit) { step(pad, const_cast<Visit*>(&visit)); }

}  // namespace cudaimage::plugin
