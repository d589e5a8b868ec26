// cudaimage._core, whose stubs are in _core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "python/src/activity.hpp"
#include "python/src/gil.hpp"
#include "python/src/loader.hpp"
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

// A file's bytes, (path,) or (rows of RGB, width, height).
Item item_of(nb::handle source) {
  if (nb::isinstance<nb::bytes>(source)) return {.bytes = bytes_of(source)};
  const auto fields = nb::cast<nb::tuple>(source);
  const std::span<const uint8_t> bytes = bytes_of(fields[0]);
  if (fields.size() == 1) return {.path = std::string(bytes.begin(), bytes.end())};
  const int width = nb::cast<int>(fields[1]), height = nb::cast<int>(fields[2]);
  if (width < 1 || height < 1 || bytes.size() / height < size_t{3} * width)
    throw std::invalid_argument("a raw frame is shorter than its size asks for");
  return {.bytes = bytes, .raw_width = width, .raw_height = height};
}

// A Loader, with the Python objects that its threads read.
class Queue {
 public:
  Queue(const tensor::Settings& settings, const Gpu& gpu, int threads)
      : settings_(settings), gpu_(gpu), loader_(std::make_unique<Loader>(settings, gpu, threads)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { close(); }

  void submit(const nb::tuple& sources, const std::vector<CropFields>& crops) {
    if (sources.empty() || sources.size() > size_t(settings_.batch))
      throw std::invalid_argument("the sources do not fit a batch");
    std::vector<Item> items;
    for (const nb::handle source : sources) items.push_back(item_of(source));
    for (size_t index = 0; index < crops.size(); ++index) {
      const auto& [box, in_fractions, flip] = crops[index];
      items.at(index).variation.flip = flip;
      if (box) items[index].variation.crop = {(*box)[0], (*box)[1], (*box)[2], (*box)[3], in_fractions};
    }
    const std::shared_ptr<Loader> own = loader();
    std::shared_ptr<const Order> order;
    {
      const WithoutGil without_gil;
      order = own->submit(std::move(items));
    }
    pending_.push_back({std::move(order), sources});
  }

  Tensor take() {
    if (pending_.empty()) throw std::logic_error("no batch was submitted");
    const std::shared_ptr<Loader> own = loader();
    const std::shared_ptr<const Order> order = pending_.front().order;
    const auto is_done = [&] {
      const WithoutGil without_gil;
      return own->wait_for(*order, std::chrono::milliseconds(20));
    };
    while (!is_done()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    pending_.pop_front();
    if (order->failure) std::rethrow_exception(order->failure);
    return {settings_, gpu_, order->values, order->reports};
  }

  // The child of a fork has none of the threads, and cannot use CUDA.
  void close() {
    if (getpid() != process_)
      new std::shared_ptr<Loader>(std::move(loader_));  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
    if (loader_) loader_->stop();                       // before the bytes go that its threads read
    loader_.reset();
    pending_.clear();
  }

 private:
  struct Pending {
    std::shared_ptr<const Order> order;
    nb::tuple sources;
  };

  std::shared_ptr<Loader> loader() const {
    if (getpid() != process_)
      throw std::runtime_error("this iterator was begun in another process: call load() after the fork");
    if (!loader_) throw std::runtime_error("the loader is closed");
    return loader_;
  }

  tensor::Settings settings_;
  Gpu gpu_;
  pid_t process_ = getpid();
  std::deque<Pending> pending_;
  std::shared_ptr<Loader> loader_;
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
      .def_rw("batch", &Settings::batch)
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
  using namespace cudaimage::python;
  nb::set_leak_warnings(false);  // a batch may live as long as the process
  Activity::guard_forks_and_exit();
  bind_settings(module);
  nb::class_<Gpu>(module, "Gpu")
      .def(nb::init<>())
      .def(nb::init<int>())
      .def_static("has_driver", &Gpu::has_driver)
      .def_prop_ro("number", &Gpu::number);
  bind_tensor(module);
  bind_stream_frames(module);
  nb::class_<Queue>(module, "Queue")
      .def(nb::init<const cudaimage::tensor::Settings&, const Gpu&, int>())
      .def("submit", &Queue::submit)
      .def("take", &Queue::take)
      .def("close", &Queue::close);
}
