#include "plugin/elements/jpegenc/file_metadata.hpp"

#include <gst/base/gstbasetransform.h>
#include <gst/video/gstvideodecoder.h>

#include <optional>

#include "plugin/elements/jpegenc/xmp.hpp"
#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

using Text = std::unique_ptr<gchar, decltype(&g_free)>;

Text text_property(GstElement* element, const char* name) {
  gchar* value = nullptr;
  g_object_get(element, name, &value, nullptr);
  return {value, g_free};
}

bool is_a(GstElement* element, const char* name) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory && g_strcmp0(GST_OBJECT_NAME(factory), name) == 0;
}

// Early in 1.22, videoflip leaves the tag that it has followed.
bool turns_upright(GstElement* element) {
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
  if (is_a(element, "videoflip")) g_object_get(element, "video-direction", &direction, nullptr);
  return direction == GST_VIDEO_ORIENTATION_AUTO;
}

// The path of the profile that an `lcms` element converts to, empty for sRGB. Nothing if it converts nothing.
std::optional<std::string> profile_after(GstElement* element) {
  if (!is_a(element, "lcms") || gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(element))) {
    return std::nullopt;
  }
  const Text path = text_property(element, "dest-profile");
  if (!path && !text_property(element, "input-profile")) return std::nullopt;
  return path ? path.get() : "";
}

// What elements since the decoder have done to the pixels, and show neither in the caps nor in the metas.
struct Changes {
  std::optional<std::string> profile;
  bool upright = false;
};

gboolean find_changes(GstPad* sink_pad, gpointer data) {
  Changes& found = *static_cast<Changes*>(data);
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(sink_pad));
  if (!peer) return FALSE;
  if (const ObjectPtr<GstElement> element{gst_pad_get_parent_element(peer.get())}) {
    if (GST_IS_VIDEO_DECODER(element.get())) return FALSE;
    if (!found.profile) found.profile = profile_after(element.get());
    found.upright |= turns_upright(element.get());
  }
  return gst_pad_forward(peer.get(), find_changes, data);
}

}  // namespace

const std::vector<uint8_t>& ProfileFile::read(const std::string& path) {
  if (path == path_) return bytes_;
  gchar* bytes = nullptr;
  gsize size = 0;
  g_file_get_contents(path.c_str(), &bytes, &size, nullptr);
  const Text owner(bytes, g_free);
  bytes_.assign(bytes, bytes + size);
  path_ = path;
  return bytes_;
}

jpeg::Metadata metadata_to_write(MetadataChoice choice, jpeg::Metadata stream, GstBuffer* frame,
                                 GstPad* sink_pad, ProfileFile& profile_file, int width, int height) {
  if (choice == MetadataChoice::None) return {};
  const jpeg::Metadata* file = file_metadata_of(frame);
  if (!file) return stream;
  Changes changes;
  if (!file->icc_profile.empty() || file->orientation != jpeg::Orientation::Upright)
    find_changes(sink_pad, &changes);
  if (changes.upright && stream.orientation == file->orientation)
    stream.orientation = jpeg::Orientation::Upright;
  if (!file->icc_profile.empty())
    stream.icc_profile = changes.profile ? profile_file.read(*changes.profile) : file->icc_profile;
  if (choice == MetadataChoice::Picture) return stream;
  stream.exif = file->exif;
  stream.iptc = file->iptc;
  stream.xmp = file->xmp;
  stream.xmp = corrected_xmp(stream, width, height);
  return stream;
}

}  // namespace cudaimage::plugin
