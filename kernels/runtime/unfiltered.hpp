#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// For a filter that writes only the first `components`, and runs after this: copies each plane that holds
// other bytes too, such as chroma under luma-only, or the spare luma that ends a YUY2 row of odd width.
inline void copy_unfiltered_planes(const ImageView& to, const ImageView& from, int components,
                                   Stream& stream) {
  const FormatInfo& info = from.info();
  std::array<size_t, kMaxPlanes> filtered_bytes{};
  for (int index = 0; index < components; ++index) {
    filtered_bytes[info.components[index].plane] += size_t(from.component(index).width) * info.sample_bytes;
  }
  for (int plane = 0; plane < info.plane_count; ++plane) {
    if (filtered_bytes[plane] != from.row_bytes(plane))
      stream.copy(to.plane_bytes(plane), from.plane_bytes(plane));
  }
}

}  // namespace cudaimage
