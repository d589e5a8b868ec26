#include "plugin/elements/downscale/visible_area.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace cudaimage::plugin {
namespace {

int to_int(guint value) { return static_cast<int>(std::min<guint>(value, G_MAXINT)); }

}  // namespace

Rectangle visible_area(GstBuffer* buffer, const RawFormat& format) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (!crop || crop->width == 0 || crop->height == 0)
    return {0, 0, format.layout.width, format.layout.height};
  const ImageLayout whole = format.layout_of(buffer);
  const int x = to_int(crop->x);
  const int y = to_int(crop->y);
  if (x >= whole.width || y >= whole.height) {
    throw std::runtime_error("The crop meta starts at (" + std::to_string(x) + ", " + std::to_string(y) +
                             "), outside the " + std::to_string(whole.width) + "x" +
                             std::to_string(whole.height) + " frame");
  }
  return {x, y, std::min(to_int(crop->width), whole.width - x),
          std::min(to_int(crop->height), whole.height - y)};
}

}  // namespace cudaimage::plugin
