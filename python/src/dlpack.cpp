#include "python/src/dlpack.hpp"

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

}  // namespace

nb::object capsule_of(const Exported& values, const nb::capsule& owner, nb::handle max_version,
                      bool is_copy) {
  nb::ndarray<nb::array_api> array(values.data, values.shape.size(), values.shape.data(), owner,
                                   values.strides.empty() ? nullptr : values.strides.data(), values.type,
                                   values.gpu < 0 ? nb::device::cpu::value : nb::device::cuda::value,
                                   std::max(values.gpu, 0));
  nb::object capsule =
      array.cast(nb::rv_policy::reference).attr("__dlpack__")(nb::arg("max_version") = max_version);
  if (constexpr const char* kName = "dltensor_versioned"; is_copy && PyCapsule_IsValid(capsule.ptr(), kName))
    static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |=
        VersionedTensor::kIsCopied;
  return capsule;
}

}  // namespace cudaimage::python
