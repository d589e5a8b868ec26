#include "kernels/jpeg/decode/planes.hpp"

namespace cudaimage::jpeg {
namespace {

int sample_bytes(const Frame& frame) { return frame.has_deep_planes() ? 2 : 1; }

ptrdiff_t plane_stride(const Frame& frame, int index) {
  constexpr int kRowAlignment = 32;
  return round_up(
      frame.mcus_across() * frame.components[index].sampling_x * frame.block_side() * sample_bytes(frame),
      kRowAlignment);
}

size_t plane_size(const Frame& frame, int index) {
  return plane_stride(frame, index) * frame.mcus_down() * frame.components[index].sampling_y *
         frame.block_side();
}

}  // namespace

size_t planes_size(const Frame& frame) {
  size_t size = 0;
  for (int index = 0; index < frame.component_count; ++index) size += plane_size(frame, index);
  return size;
}

Planes reserve_planes(Scratch& buffer, const Frame& frame) {
  buffer.reserve(planes_size(frame));
  uint8_t* memory = buffer.data();
  Planes planes{};
  for (int index = 0; index < frame.component_count; ++index) {
    const Component& component = frame.components[index];
    planes[index] = {memory, plane_stride(frame, index), sample_bytes(frame), component.width,
                     component.height};
    memory += plane_size(frame, index);
  }
  return planes;
}

}  // namespace cudaimage::jpeg
