#include "python/src/devices.hpp"
#include "python/src/dlpack.hpp"
#include "python/src/gil.hpp"

namespace cudaimage::python {
namespace {

nb::dlpack::dtype dtype_of(const tensor::Settings& settings) {
  using enum nb::dlpack::dtype_code;
  const auto code = settings.type == tensor::Type::Uint8
                        ? UInt
                        : (settings.type == tensor::Type::Bfloat16 ? Bfloat : Float);
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * settings.value_bytes()), 1};
}

nb::object tensor_capsule(const Tensor& tensor, nb::handle max_version, bool is_copy) {
  const std::array<int, 4> shape = tensor.shape();
  return capsule_of({tensor.data(),
                     {shape.begin(), shape.end()},
                     {},
                     dtype_of(tensor.settings()),
                     tensor.device().number()},
                    owner_of(tensor), max_version, is_copy);
}

Tensor copy_of(const Tensor& tensor, bool on_the_host) {
  const Device target = on_the_host ? kept_device() : tensor.device();
  const WithoutGil without_gil;
  return tensor.copy(target);
}

nb::list geometry_of(const Tensor& tensor) {
  nb::list list;
  for (size_t slot = 0; slot < tensor.size(); ++slot) {
    const auto& [picture_width, picture_height, x, y, width, height, flipped] = tensor.geometry(slot);
    list.append(nb::make_tuple(picture_width, picture_height, x, y, width, height, flipped));
  }
  return list;
}

nb::dict errors_of(const Tensor& tensor) {
  return errors_among(tensor.size(), [&](size_t slot) -> const std::string& { return tensor.error(slot); });
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("type", [](const Tensor& tensor) { return tensor.settings().type; })
      .def_prop_ro("gpu", [](const Tensor& tensor) { return tensor.device().number(); })
      .def("capsule", &tensor_capsule, nb::arg("max_version").none(), nb::arg("is_copy"))
      .def("copy", &copy_of, nb::arg("on_the_host"))
      .def(
          "host_bytes",
          [](const Tensor& tensor) {
            return nb::ndarray<nb::numpy, uint8_t>(tensor.data(),
                                                   {tensor.device().on_gpu() ? 0 : tensor.size_bytes()});
          },
          nb::rv_policy::reference_internal)
      .def("is_ready", [](const Tensor& tensor) { return tensor.wait_for({}); })
      .def("had_slow_files", &Tensor::had_slow_files)
      .def("without_errors", &Tensor::without_errors, nb::call_guard<WithoutGil>())
      .def("geometry", &geometry_of)
      .def("errors", &errors_of);
}

}  // namespace cudaimage::python
