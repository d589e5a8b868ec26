// The parts of cudaimage._core, whose stubs are in _core.pyi. None of them calls Python code: a daemon thread
// can be ended there, which would unwind their frames.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "cudaimage/cudaimage.hpp"

namespace cudaimage::python {

namespace nb = nanobind;

void bind_options(nb::module_& module);
void bind_image(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_queue(nb::module_& module);
void bind_thumbnails(nb::module_& module);

// With the crop and the turn as cudadownscale's properties give them.
struct ResizeKeywords : ResizeOptions {
  enum class Direction { Auto, Identity, Horiz, Half, Vert, UlLr, Right, UrLl, Left };  // EXIF's values

  unsigned crop_left = 0, crop_right = 0, crop_top = 0, crop_bottom = 0;
  Direction video_direction = Direction::Identity;
};

inline std::span<const uint8_t> bytes_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

// A file's bytes, which the caller keeps alive, or (path,).
inline File file_of(nb::handle source) {
  if (nb::isinstance<nb::bytes>(source)) return {std::as_bytes(bytes_of(source)), nullptr};
  const std::span<const uint8_t> path = bytes_of(nb::cast<nb::tuple>(source)[0]);
  return File::at(std::string(path.begin(), path.end()));
}

inline nb::object text_of(const std::string& message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

// The cause for each of `count` places that has one.
template <class ErrorAt>
nb::dict errors_among(size_t count, ErrorAt error_at) {
  nb::dict errors;
  for (size_t index = 0; index < count; ++index) {
    if (const std::string& error = error_at(index); !error.empty()) errors[nb::int_(index)] = text_of(error);
  }
  return errors;
}

}  // namespace cudaimage::python
