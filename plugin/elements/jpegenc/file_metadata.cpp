#include "plugin/elements/jpegenc/file_metadata.hpp"

#include <gst/base/gstbasetransform.h>

#include <optional>

#include "engine/operations/written_metadata.hpp"
#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/neighbours.hpp"

namespace cudaimage::plugin {
namespace {

using Text = std::unique_ptr<gchar, decltype(&g_free)>;

Text text_property(GstElement* element, const char* name) {
  gchar* value = nullptr;
  g_object_get(element, name, &value, nullptr);
  return {value, g_free};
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

std::optional<std::string> profile_at(GstPad* sink_pad) {
  std::optional<std::string> path;
  walk_from(sink_pad, [&](GstElement* element) {
    if (!path) path = profile_after(element);
    return !path;
  });
  return path;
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
  stream.derivation = derivation_of(frame, width, height);
  if (!file->icc_profile.empty()) {
    const std::optional<std::string> path = profile_at(sink_pad);
    stream.icc_profile = path ? profile_file.read(*path) : file->icc_profile;
  }
  return written_metadata(choice, std::move(stream), *file, width, height);
}

}  // namespace cudaimage::plugin
