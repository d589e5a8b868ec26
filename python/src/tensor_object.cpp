#include "python/src/tensor_object.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>

#include "kernels/core/error.hpp"
#include "python/src/activity.hpp"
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

bool is_on_gpu(const Tensor& tensor) { return tensor.gpu.backend() == Backend::Cuda; }
size_t bytes_of(const Tensor& tensor) { return tensor.reports.size() * tensor.settings.slot_bytes(); }

std::array<int, 4> shape_of(const Tensor& tensor) {
  return tensor.settings.shape(static_cast<int>(tensor.reports.size()));
}

nb::dlpack::dtype dtype_of(const tensor::Settings& settings) {
  using enum nb::dlpack::dtype_code;
  const auto code = settings.type == tensor::Type::Uint8
                        ? UInt
                        : (settings.type == tensor::Type::Bfloat16 ? Bfloat : Float);
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * settings.value_bytes()), 1};
}

nb::object capsule_of(const Tensor& tensor, nb::handle max_version, bool is_copy) {
  const auto [first, second, third, fourth] = shape_of(tensor);
  const nb::capsule owner(new PooledBuffer(tensor.values),
                          [](void* block) noexcept { delete static_cast<PooledBuffer*>(block); });
  nb::ndarray<nb::array_api> array(
      tensor.values->data(), {size_t(first), size_t(second), size_t(third), size_t(fourth)}, owner, {},
      dtype_of(tensor.settings), is_on_gpu(tensor) ? nb::device::cuda::value : nb::device::cpu::value,
      is_on_gpu(tensor) ? tensor.gpu.number() : 0);
  nb::object capsule =
      array.cast(nb::rv_policy::reference).attr("__dlpack__")(nb::arg("max_version") = max_version);
  if (constexpr const char* kName = "dltensor_versioned"; is_copy && PyCapsule_IsValid(capsule.ptr(), kName))
    static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |=
        VersionedTensor::kIsCopied;
  return capsule;
}

Tensor copy_of(const Tensor& tensor, bool on_the_host) {
  const WithoutGil without_gil;
  const Activity activity;
  Tensor copy{tensor.settings, on_the_host ? Gpu() : tensor.gpu, {}, tensor.reports};
  copy.values = copy.gpu.allocate(bytes_of(tensor));
  if (!is_on_gpu(tensor)) {
    std::copy_n(tensor.values->data(), bytes_of(tensor), copy.values->data());
    return copy;
  }
  const Gpu::Scope scope(tensor.gpu);
  // Work on the legacy stream would end the capture of any stream that waits for it.
  check_cuda(cudaMemcpyAsync(copy.values->data(), tensor.values->data(), bytes_of(tensor), cudaMemcpyDefault,
                             cudaStreamPerThread),
             "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
  return copy;
}

nb::list geometry_of(const Tensor& tensor) {
  nb::list list;
  for (const tensor::SlotReport& report : tensor.reports) {
    const auto& [picture_width, picture_height, x, y, width, height, flipped] = report.geometry;
    list.append(nb::make_tuple(picture_width, picture_height, x, y, width, height, flipped));
  }
  return list;
}

nb::dict errors_of(const Tensor& tensor) {
  nb::dict faults;
  for (size_t slot = 0; slot < tensor.reports.size(); ++slot) {
    const std::string& fault = tensor.reports[slot].fault;
    if (!fault.empty())
      faults[nb::int_(slot)] = nb::bytes(fault.data(), fault.size()).attr("decode")("utf-8", "replace");
  }
  return faults;
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", &shape_of)
      .def_prop_ro("type", [](const Tensor& tensor) { return tensor.settings.type; })
      .def_ro("gpu", &Tensor::gpu)
      .def("capsule", &capsule_of, nb::arg("max_version").none(), nb::arg("is_copy"))
      .def("copy", &copy_of, nb::arg("on_the_host"))
      .def(
          "host_bytes",
          [](const Tensor& tensor) {
            return nb::ndarray<nb::numpy, uint8_t>(tensor.values->data(),
                                                   {is_on_gpu(tensor) ? 0 : bytes_of(tensor)});
          },
          nb::rv_policy::reference_internal)
      .def("geometry", &geometry_of)
      .def("errors", &errors_of);
}

}  // namespace cudaimage::python
