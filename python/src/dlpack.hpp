#pragma once

#include "python/src/bindings.hpp"

namespace cudaimage::python {

struct Exported {
  void* data;
  std::vector<size_t> shape;
  std::vector<int64_t> strides;  // in values; empty if there are no gaps
  nb::dlpack::dtype type;
  int gpu;  // -1 for the CPU
};

nb::object capsule_of(const Exported& values, const nb::capsule& owner, nb::handle max_version, bool is_copy);

template <class Handle>
nb::capsule owner_of(const Handle& handle) {
  return {new Handle(handle), [](void* kept) noexcept { delete static_cast<Handle*>(kept); }};
}

}  // namespace cudaimage::python
