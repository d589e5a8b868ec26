#include "plugin/elements/jpegenc/file_metadata.hpp"

#include <gst/base/gstbasetransform.h>
#include <gst/video/gstvideodecoder.h>

#include <optional>

#include "plugin/elements/jpegenc/xmp.hpp"
#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

using Profile = std::vector<uint8_t>;
using Text = std::unique_ptr<gchar, decltype(&g_free)>;

Text text_property(GstElement* element, const char* name) {
  gchar* value = nullptr;
  g_object_get(element, name, &value, nullptr);
  return {value, g_free};
}

// The profile that an `lcms` element converts to, empty for sRGB. Nothing if it converts nothing.
std::optional<Profile> profile_after(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory || g_strcmp0(GST_OBJECT_NAME(factory), "lcms") != 0 ||
      gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(element))) {
    return std::nullopt;
  }
  const Text path = text_property(element, "dest-profile");
  if (!path && !text_property(element, "input-profile")) return std::nullopt;
  gchar* bytes = nullptr;
  gsize size = 0;
  if (path) g_file_get_contents(path.get(), &bytes, &size, nullptr);
  const Text owner(bytes, g_free);
  return Profile(bytes, bytes + size);
}

// `lcms` works in place, and shows its work neither in the caps nor in the metas. So it has to be looked for.
gboolean find_conversion(GstPad* sink_pad, gpointer data) {
  auto& found = *static_cast<std::optional<Profile>*>(data);
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(sink_pad));
  if (!peer) return FALSE;
  const ObjectPtr<GstElement> element(gst_pad_get_parent_element(peer.get()));
  if (element && GST_IS_VIDEO_DECODER(element.get())) return FALSE;
  if (element) found = profile_after(element.get());
  return found || gst_pad_forward(peer.get(), find_conversion, data);
}

}  // namespace

jpeg::Metadata metadata_to_write(MetadataChoice choice, jpeg::Metadata stream, GstBuffer* frame,
                                 GstPad* sink_pad, int width, int height) {
  if (choice == MetadataChoice::None) return {};
  const jpeg::Metadata* file = file_metadata_of(frame);
  if (!file) return stream;
  std::optional<Profile> converted;
  if (!file->icc_profile.empty()) find_conversion(sink_pad, &converted);
  stream.icc_profile = converted.value_or(file->icc_profile);
  if (choice == MetadataChoice::Picture) return stream;
  stream.exif = file->exif;
  stream.iptc = file->iptc;
  stream.xmp = file->xmp;
  stream.xmp = corrected_xmp(stream, width, height);
  return stream;
}

}  // namespace cudaimage::plugin
