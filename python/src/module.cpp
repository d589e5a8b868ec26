#include "engine/runtime/activity.hpp"
#include "python/src/bindings.hpp"
#include "python/src/devices.hpp"
#include "python/src/gil.hpp"
#include "python/src/stream_frames.hpp"

namespace cudaimage::python {
namespace {

template <class Work>
nb::list files_from(const Work& work) {
  std::vector<StreamFrames::File> files;
  {
    const WithoutGil without_gil;
    const Activity activity;
    files = work();
  }
  nb::list list;
  for (const StreamFrames::File& file : files) list.append(nb::bytes(file.data(), file.size()));
  return list;
}

void bind_stream_frames(nb::module_& module) {
  nb::class_<StreamFrames>(module, "StreamFrames")
      .def(nb::init<bool, uint64_t>())
      .def("push",
           [](StreamFrames& frames, const nb::bytes& chunk) {
             return files_from([&frames, bytes = bytes_of(chunk)] { return frames.push(bytes); });
           })
      .def("finish", [](StreamFrames& frames) { return files_from([&] { return frames.finish(); }); })
      .def("take_warning", &StreamFrames::take_warning);
}

}  // namespace
}  // namespace cudaimage::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  using namespace cudaimage;
  using namespace cudaimage::python;
  nb::set_leak_warnings(false);  // a batch may live as long as the process
  Activity::guard_forks();
  Py_AtExit(Activity::end_all);
  module.attr("version") = CUDAIMAGE_VERSION;
  nb::class_<Device>(module, "Device")
      .def_static("cpu", [](int threads) { return kept_device(std::nullopt, threads); })
      .def_static("gpu", [](int number, int threads) { return kept_device(number, threads); })
      .def_static("has_driver", &Device::has_driver)
      .def("share", &Device::share);
  bind_options(module);
  bind_image(module);
  bind_operations(module);
  bind_tensor(module);
  bind_queue(module);
  bind_thumbnails(module);
  bind_stream_frames(module);
}
