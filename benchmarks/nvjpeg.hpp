// nvJPEG as a peer. CUDAIMAGE_HAVE_NVJPEG is 0 where the toolkit lacks it.
#pragma once

#if CUDAIMAGE_HAVE_NVJPEG
#include <nvjpeg.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "kernels/core/image.hpp"

namespace cudaimage::bench::nvjpeg {

// A call failed, as it does for a backend that this GPU lacks or that does not take the file.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS) throw Refused("nvJPEG failed: " + std::to_string(status));
}

template <class Object>
using Owned = std::unique_ptr<Object, nvjpegStatus_t (*)(Object*)>;

// Calls make(arguments..., &object).
template <class Object, class Make, class... Arguments>
Owned<Object> create(nvjpegStatus_t (*destroy)(Object*), Make make, Arguments... arguments) {
  Object* object = nullptr;
  check(make(arguments..., &object));
  return {object, destroy};
}

inline Owned<nvjpegHandle> open_library(nvjpegBackend_t backend) {
  return create(nvjpegDestroy, nvjpegCreateEx, backend, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT);
}

inline nvjpegImage_t planes_of(const ImageView& image) {
  nvjpegImage_t planes{};
  for (int plane = 0; plane < image.info().plane_count; ++plane) {
    planes.channel[plane] = image.planes[plane].data;
    planes.pitch[plane] = image.planes[plane].stride;
  }
  return planes;
}

}  // namespace cudaimage::bench::nvjpeg
#endif
