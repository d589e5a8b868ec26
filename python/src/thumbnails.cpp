#include "engine/thumbnails/thumbnailer.hpp"
#include "python/src/bindings.hpp"
#include "python/src/gil.hpp"

namespace cudaimage::python {
namespace {

using thumbnails::Progress, thumbnails::Thumbnailer;

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes as_bytes(const std::string& path) { return nb::bytes(path.data(), path.size()); }

void bind_progress(nb::module_& module) {
  nb::class_<Progress>(module, "Progress")
      .def_ro("photos", &Progress::photos)
      .def_ro("made", &Progress::made)
      .def_ro("current", &Progress::current)
      .def_ro("failed", &Progress::failed)
      .def_ro("has_ended", &Progress::has_ended)
      .def_prop_ro("fatal_error", [](const Progress& progress) { return text_of(progress.fatal_error); })
      .def_prop_ro("faults",
                   [](const Progress& progress) {
                     nb::list faults;
                     for (const auto& [path, cause] : progress.faults)
                       faults.append(nb::make_tuple(as_bytes(path), text_of(cause)));
                     return faults;
                   })
      .def_prop_ro("strays", [](const Progress& progress) {
        nb::list strays;
        for (const auto& [number, path] : progress.strays)
          strays.append(nb::make_tuple(number, as_bytes(path)));
        return strays;
      });
}

}  // namespace

void bind_thumbnails(nb::module_& module) {
  using thumbnails::Settings;
  const nb::call_guard<WithoutGil> released;
  bind_progress(module);
  nb::class_<Settings>(module, "ThumbnailSettings")
      .def(nb::init<>())
      .def_rw("sizes", &Settings::sizes)
      .def_rw("decoding", &Settings::decoding)
      .def_rw("method", &Settings::method)
      .def_rw("encoding", &Settings::encoding)
      .def_rw("denoise", &Settings::denoise)
      .def_rw("keeps_damaged", &Settings::keeps_damaged)
      .def_rw("force", &Settings::force)
      .def_rw("threads", &Settings::threads);
  nb::class_<Thumbnailer>(module, "Thumbnailer")
      .def("__init__",
           [](Thumbnailer* self, const Device& device, const nb::bytes& source, const nb::bytes& destination,
              const Settings& settings) {
             new (self) Thumbnailer(device, string_of(source), string_of(destination), settings);
           })
      .def(
          "wait_for_end",
          [](Thumbnailer& self, int milliseconds) {
            return self.wait_for_end(std::chrono::milliseconds(milliseconds));
          },
          released)
      .def("add_stray",
           [](Thumbnailer& self, size_t number, const Image& image, const nb::bytes& exif,
              const nb::bytes& xmp) {
             const std::span<const uint8_t> exif_bytes = bytes_of(exif);
             const std::string packet = string_of(xmp);
             const WithoutGil without_gil;
             self.add_stray(number, image, exif_bytes, packet);
           })
      .def("fail", &Thumbnailer::fail)
      .def("stop", &Thumbnailer::stop, released);
}

}  // namespace cudaimage::python
