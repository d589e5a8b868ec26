// Interlaced frames.
#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Calls work(pictures...) once, or for interlaced ones with each of their fields. They have one height.
template <class Work, class... Views>
void for_each_picture(bool interlaced, Work work, const ImageView& first, const Views&... others) {
  if (!interlaced || first.height == 1) return work(first, others...);
  for (const Field field : {Field::Bottom, Field::Top}) work(first.field(field), others.field(field)...);
}

// Where `layout` has a spare chroma row, fills it with the last one of the bottom field of `frame`.
inline void fill_spare_chroma_rows(const ImageLayout& layout, uint8_t* base, const ImageView& frame,
                                   Stream& stream) {
  if (!layout.spare_chroma_row) return;
  const ImageView bottom = frame.field(Field::Bottom);
  for (int plane = 1; plane < frame.info().plane_count; ++plane) {
    stream.copy(base + layout.offsets[plane] + frame.rows(plane) * layout.strides[plane],
                bottom.plane_bytes(plane).component(0).at(0, bottom.rows(plane) - 1), frame.row_bytes(plane));
  }
}

}  // namespace cudaimage
