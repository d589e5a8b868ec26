// cudaimage._core, whose stubs are in _core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "kernels/core/error.hpp"
#include "python/src/loader.hpp"

namespace nb = nanobind;

namespace cudaimage::python {
namespace {

nb::dlpack::dtype dtype_of(const tensor::Settings& settings) {
  using enum nb::dlpack::dtype_code;
  const auto code = settings.type == tensor::Type::Uint8
                        ? UInt
                        : (settings.type == tensor::Type::Bfloat16 ? Bfloat : Float);
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * settings.value_bytes()), 1};
}

// A batch whose work is done.
struct Tensor {
  tensor::Settings settings;
  Gpu gpu;
  Block values;
  std::vector<tensor::SlotReport> reports;

  std::array<int, 4> shape() const { return settings.shape(static_cast<int>(reports.size())); }

  nb::ndarray<> capsule() const {
    const auto [first, second, third, fourth] = shape();
    const nb::capsule owner(new Block(values),
                            [](void* block) noexcept { delete static_cast<Block*>(block); });
    const bool on_gpu = gpu.backend() == Backend::Cuda;
    return {values->data(),
            {size_t(first), size_t(second), size_t(third), size_t(fourth)},
            owner,
            {},
            dtype_of(settings),
            on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
            on_gpu ? gpu.number() : 0};
  }

  Tensor host_copy() const {
    const size_t size = reports.size() * settings.slot_bytes();
    const auto copy = std::make_shared<const Buffer>(Memory::Pageable, size);
    const Gpu::Scope scope(gpu);
    if (gpu.backend() == Backend::Cuda) {
      check_cuda(cudaMemcpy(copy->data(), values->data(), size, cudaMemcpyDeviceToHost), "cudaMemcpy");
    } else {
      std::copy_n(values->data(), size, copy->data());
    }
    return {settings, Gpu(), copy, reports};
  }

  nb::list geometry() const {
    nb::list list;
    for (const tensor::SlotReport& report : reports) {
      const auto& [picture_width, picture_height, x, y, width, height, flipped] = report.geometry;
      list.append(nb::make_tuple(picture_width, picture_height, x, y, width, height, flipped));
    }
    return list;
  }

  nb::dict errors() const {
    nb::dict faults;
    for (size_t slot = 0; slot < reports.size(); ++slot) {
      const std::string& fault = reports[slot].fault;
      if (!fault.empty())
        faults[nb::int_(slot)] = nb::bytes(fault.data(), fault.size()).attr("decode")("utf-8", "replace");
    }
    return faults;
  }
};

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
      const nb::gil_scoped_release release;
      order = own->submit(std::move(items));
    }
    pending_.push_back({std::move(order), sources});
  }

  Tensor take() {
    if (pending_.empty()) throw std::logic_error("no batch was submitted");
    const std::shared_ptr<Loader> own = loader();
    const std::shared_ptr<const Order> order = pending_.front().order;
    const auto is_done = [&] {
      const nb::gil_scoped_release release;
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
  nb::enum_<tensor::Order>(module, "Order")
      .value("rgb", tensor::Order::Rgb)
      .value("bgr", tensor::Order::Bgr)
      .value("grey", tensor::Order::Grey)
      .value("gray", tensor::Order::Grey);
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

}  // namespace
}  // namespace cudaimage::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  using namespace cudaimage::python;
  nb::set_leak_warnings(false);  // a batch may live as long as the process
  bind_settings(module);
  nb::class_<Gpu>(module, "Gpu")
      .def(nb::init<>())
      .def(nb::init<int>())
      .def_static("has_driver", &Gpu::has_driver)
      .def_prop_ro("number", &Gpu::number);
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("type", [](const Tensor& tensor) { return tensor.settings.type; })
      .def_ro("gpu", &Tensor::gpu)
      .def("capsule", &Tensor::capsule, nb::rv_policy::reference)
      .def("host_copy", &Tensor::host_copy, nb::call_guard<nb::gil_scoped_release>())
      .def(
          "host_bytes",
          [](const Tensor& tensor) {
            const size_t size = tensor.gpu.backend() == cudaimage::Backend::Cpu
                                    ? tensor.reports.size() * tensor.settings.slot_bytes()
                                    : 0;
            return nb::ndarray<nb::numpy, uint8_t>(tensor.values->data(), {size});
          },
          nb::rv_policy::reference_internal)
      .def("geometry", &Tensor::geometry)
      .def("errors", &Tensor::errors);
  nb::class_<Queue>(module, "Queue")
      .def(nb::init<const cudaimage::tensor::Settings&, const Gpu&, int>())
      .def("submit", &Queue::submit)
      .def("take", &Queue::take)
      .def("close", &Queue::close);
}
