#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Copies a picture from host memory, which may change afterwards, into its aligned layout at `target`. The
// driver would stage pageable memory too, but for one thread of the process at a time.
inline void upload_picture(uint8_t* target, const ImageView& picture, Stream& stream) {
  const ImageLayout layout = ImageLayout::aligned(picture.format, picture.width, picture.height);
  const PooledBuffer staging = stream.pool().take(Memory::Pinned, layout.size);
  copy_on_host(layout.view(staging->data()), picture);
  stream.hold(staging);
  stream.copy(target, staging->data(), layout.size);
}

}  // namespace cudaimage
