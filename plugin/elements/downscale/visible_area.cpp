#include "plugin/elements/downscale/visible_area.hpp"

#include <stdexcept>
#include <string>

#include "plugin/gst/metas.hpp"
#include "plugin/gst/negotiation_error.hpp"

namespace cudaimage::plugin {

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

Rectangle inside(const Rectangle& area, const Margins& margins) {
  const auto [left, right, top, bottom] = margins;
  if (left >= area.width - right || top >= area.height - bottom) {
    throw NegotiationError("crop-left=" + std::to_string(left) + " crop-right=" + std::to_string(right) +
                           " crop-top=" + std::to_string(top) + " crop-bottom=" + std::to_string(bottom) +
                           " leaves nothing of the " + std::to_string(area.width) + "x" +
                           std::to_string(area.height) + " picture");
  }
  return {area.x + left, area.y + top, area.width - left - right, area.height - top - bottom};
}

}  // namespace cudaimage::plugin
