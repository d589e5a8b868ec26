#include "python/src/tensor_object.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>

#include "python/src/devices.hpp"
#include "python/src/gil.hpp"

namespace nb = nanobind;

namespace cudaimage::python {
namespace {

// How DLPack's DLManagedTensorVersioned begins.
struct VersionedTensor {
  static constexpr uint64_t kIsCopied = 2;

  uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
};

nb::dlpack::dtype dtype_of(const tensor::Settings& settings) {
  using enum nb::dlpack::dtype_code;
  const auto code = settings.type == tensor::Type::Uint8
                        ? UInt
                        : (settings.type == tensor::Type::Bfloat16 ? Bfloat : Float);
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * settings.value_bytes()), 1};
}

nb::object capsule_of(const Tensor& tensor, nb::handle max_version, bool is_copy) {
  const auto [first, second, third, fourth] = tensor.shape();
  const nb::capsule owner(new Tensor(tensor), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const Device device = tensor.device();
  nb::ndarray<nb::array_api> array(
      tensor.data(), {size_t(first), size_t(second), size_t(third), size_t(fourth)}, owner, {},
      dtype_of(tensor.settings()), device.on_gpu() ? nb::device::cuda::value : nb::device::cpu::value,
      device.on_gpu() ? device.number() : 0);
  nb::object capsule =
      array.cast(nb::rv_policy::reference).attr("__dlpack__")(nb::arg("max_version") = max_version);
  if (constexpr const char* kName = "dltensor_versioned"; is_copy && PyCapsule_IsValid(capsule.ptr(), kName))
    static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |=
        VersionedTensor::kIsCopied;
  return capsule;
}

Tensor copy_of(const Tensor& tensor, bool on_the_host) {
  const Device target = on_the_host ? kept(Device::cpu()) : tensor.device();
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
  nb::dict faults;
  for (size_t slot = 0; slot < tensor.size(); ++slot) {
    const std::string& fault = tensor.error(slot);
    if (!fault.empty())
      faults[nb::int_(slot)] = nb::bytes(fault.data(), fault.size()).attr("decode")("utf-8", "replace");
  }
  return faults;
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("type", [](const Tensor& tensor) { return tensor.settings().type; })
      .def_prop_ro("gpu", [](const Tensor& tensor) { return tensor.device().number(); })
      .def("capsule", &capsule_of, nb::arg("max_version").none(), nb::arg("is_copy"))
      .def("copy", &copy_of, nb::arg("on_the_host"))
      .def(
          "host_bytes",
          [](const Tensor& tensor) {
            return nb::ndarray<nb::numpy, uint8_t>(tensor.data(),
                                                   {tensor.device().on_gpu() ? 0 : tensor.size_bytes()});
          },
          nb::rv_policy::reference_internal)
      .def("geometry", &geometry_of)
      .def("errors", &errors_of);
}

}  // namespace cudaimage::python
