// cudaimage._core, whose stubs are in _core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <deque>

#include "engine/runtime/activity.hpp"
#include "python/src/devices.hpp"
#include "python/src/gil.hpp"
#include "python/src/stream_frames.hpp"
#include "python/src/tensor_object.hpp"

namespace nb = nanobind;

namespace cudaimage::python {
namespace {

using CropFields = std::tuple<std::optional<std::array<double, 4>>, bool, bool>;

std::span<const uint8_t> bytes_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

// A file's bytes, or (path,).
File file_of(nb::handle source) {
  if (nb::isinstance<nb::bytes>(source)) return {std::as_bytes(bytes_of(source)), nullptr};
  const std::span<const uint8_t> path = bytes_of(nb::cast<nb::tuple>(source)[0]);
  return File::at(std::string(path.begin(), path.end()));
}

bool is_raw(nb::handle source) { return nb::isinstance<nb::tuple>(source) && nb::len(source) == 3; }

// (rows of RGB, width, height).
Pixels pixels_of(nb::handle source) {
  const auto fields = nb::cast<nb::tuple>(source);
  const std::span<const uint8_t> rows = bytes_of(fields[0]);
  const int width = nb::cast<int>(fields[1]), height = nb::cast<int>(fields[2]);
  return {Format::RGB,
          width,
          height,
          {Plane{const_cast<uint8_t*>(rows.data()), std::ssize(rows) / std::max(height, 1)}}};
}

// Batches under way, with the Python objects that the library's threads read.
class Queue {
 public:
  Queue(const tensor::Settings& settings, const Device& device, int threads)
      : settings_(settings), device_(device.with_threads(threads)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { close(); }

  void submit(const nb::tuple& sources, const std::vector<CropFields>& crops) {
    require_our_process();
    std::vector<File> files;
    std::vector<Pixels> frames;
    for (const nb::handle source : sources)
      is_raw(source) ? frames.push_back(pixels_of(source)) : files.push_back(file_of(source));
    if (!files.empty() && !frames.empty())
      throw std::invalid_argument("a batch cannot mix JPEG and raw frames");
    std::vector<tensor::Variation> variations;
    for (const auto& [box, in_fractions, flip] : crops) {
      tensor::Variation& variation = variations.emplace_back(tensor::Variation{.flip = flip});
      if (box) variation.crop = {(*box)[0], (*box)[1], (*box)[2], (*box)[3], in_fractions};
    }
    Pending& pending = pending_.emplace_back(Pending{{}, sources});
    const WithoutGil without_gil;
    pending.tensor = frames.empty() ? device_.load(files, settings_, variations) : tensor_of(frames);
  }

  Tensor take() {
    require_our_process();
    if (pending_.empty()) throw std::logic_error("no batch was submitted");
    const Tensor tensor = pending_.front().tensor;
    const auto is_done = [&] {
      const WithoutGil without_gil;
      return tensor.wait_for(std::chrono::milliseconds(20)) && (tensor.wait(), true);
    };
    while (!is_done()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    pending_.pop_front();
    return tensor;
  }

  // The child of a fork has none of the threads, and cannot use CUDA.
  void close() {
    if (getpid() == process_) device_.cancel();  // before the bytes go that the threads read
    pending_.clear();
  }

 private:
  struct Pending {
    Tensor tensor;
    nb::tuple sources;
  };

  Tensor tensor_of(std::span<const Pixels> frames) const {
    tensor::Settings settings = settings_;
    settings.auto_orient = false;
    const auto kept_by_us = std::make_shared<bool>();
    std::vector<Image> images;
    for (const Pixels& frame : frames) images.push_back(device_.wrap_host(frame, kept_by_us));
    return to_tensor(images, settings);
  }

  void require_our_process() const {
    if (getpid() != process_)
      throw std::runtime_error("this iterator was begun in another process: call load() after the fork");
  }

  tensor::Settings settings_;
  Device device_;
  pid_t process_ = getpid();
  std::deque<Pending> pending_;
};

void bind_settings(nb::module_& module) {
  using namespace tensor;
  nb::enum_<Fit>(module, "Fit")
      .value("stretch", Fit::Stretch)
      .value("cover", Fit::Cover)
      .value("pad", Fit::Pad);
  nb::enum_<ScaleMethod>(module, "Method")
      .value("area", ScaleMethod::Area)
      .value("bilinear", ScaleMethod::Bilinear)
      .value("bicubic", ScaleMethod::Bicubic)
      .value("lanczos", ScaleMethod::Lanczos)
      .value("nearest", ScaleMethod::Nearest);
  nb::enum_<tensor::ChannelOrder>(module, "Order")
      .value("rgb", tensor::ChannelOrder::Rgb)
      .value("bgr", tensor::ChannelOrder::Bgr)
      .value("grey", tensor::ChannelOrder::Grey)
      .value("gray", tensor::ChannelOrder::Grey);
  nb::enum_<Layout>(module, "Layout").value("nchw", Layout::Nchw).value("nhwc", Layout::Nhwc);
  nb::enum_<Type>(module, "Type")
      .value("float32", Type::Float32)
      .value("float16", Type::Float16)
      .value("bfloat16", Type::Bfloat16)
      .value("uint8", Type::Uint8);
  nb::class_<Settings>(module, "Settings")
      .def(nb::init<>())
      .def_rw("width", &Settings::width)
      .def_rw("height", &Settings::height)
      .def_rw("fit", &Settings::fit)
      .def_rw("resize_short", &Settings::resize_short)
      .def_rw("bar_color", &Settings::bar_color)
      .def_rw("method", &Settings::method)
      .def_rw("pillow", &Settings::pillow)
      .def_rw("order", &Settings::order)
      .def_rw("layout", &Settings::layout)
      .def_rw("type", &Settings::type)
      .def_rw("auto_orient", &Settings::auto_orient)
      .def_rw("max_pixels", &Settings::max_pixels)
      .def("check", &Settings::check)
      .def("normalise_by",
           [](Settings& settings, const std::vector<double>& means, const std::vector<double>& deviations) {
             settings.normalise_by(means, deviations);
           });
}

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
  bind_settings(module);
  nb::class_<Device>(module, "Device")
      .def_static("cpu", [] { return kept(Device::cpu()); })
      .def_static("gpu", [](int number) { return kept(Device::gpu(number)); })
      .def_static("has_driver", &Device::has_driver);
  bind_tensor(module);
  bind_stream_frames(module);
  nb::class_<Queue>(module, "Queue")
      .def(nb::init<const tensor::Settings&, const Device&, int>())
      .def("submit", &Queue::submit)
      .def("take", &Queue::take)
      .def("close", &Queue::close);
}
