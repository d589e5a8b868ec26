#include "plugin/gst/moved_mask.hpp"

#include <gst/video/video.h>

#include <cstring>

namespace cudaimage::plugin {

BufferPtr move_mask(GstBuffer* mask, const Rectangle& area, const Mapping& mapping) {
  const Rectangle left = cut_to(area, mapping.source).value();
  if (left.width == 0 || left.height == 0 || (left == area && mapping.turn == Orientation::Upright))
    return share(mask);

  const GstVideoMeta& old = *gst_buffer_get_video_meta(mask);
  const int bytes = old.format == GST_VIDEO_FORMAT_GRAY8 ? 1 : 2;
  const BufferMap from(mask, GST_MAP_READ);
  if (old.width == 0 || old.height == 0 || old.stride[0] < 0 ||
      old.offset[0] + size_t{old.height - 1} * old.stride[0] + size_t{old.width} * bytes >
          from.bytes().size()) {
    throw std::runtime_error("A segmentation mask is empty, or smaller than its video meta says");
  }
  const Rectangle part =
      Mapping{area, {0, 0, static_cast<int>(old.width), static_cast<int>(old.height)}}.map(left).value();
  const Mapping turn = Mapping::turning(part.width, part.height, mapping.turn);

  GstVideoInfo info;
  gst_video_info_set_format(&info, old.format, turn.target.width, turn.target.height);
  BufferPtr moved(gst_buffer_new_wrapped(g_malloc0(info.size), info.size));
  gst_buffer_add_video_meta(moved.get(), GST_VIDEO_FRAME_FLAG_NONE, old.format, info.width, info.height);
  GstMemory* memory = gst_buffer_peek_memory(moved.get(), 0);
  const MemoryMap to(memory, GST_MAP_WRITE);
  for (int y = 0; y < part.height; ++y) {
    const uint8_t* row = &from.bytes()[old.offset[0] + size_t(part.y + y) * old.stride[0]];
    for (int x = 0; x < part.width; ++x) {
      const Mapping::Point centre = turn.map_point({x + 0.5, y + 0.5});
      std::memcpy(&to.bytes()[size_t(centre.y) * info.stride[0] + size_t(centre.x) * bytes],
                  row + (part.x + x) * bytes, bytes);
    }
  }
  return moved;
}

}  // namespace cudaimage::plugin
