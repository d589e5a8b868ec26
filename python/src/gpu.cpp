#include "python/src/gpu.hpp"

#include <dlfcn.h>

#include <string>

#include "kernels/core/error.hpp"
#include "kernels/runtime/probe.hpp"

namespace cudaimage::python {
namespace {

// The package must load where there is no driver to link with.
template <class... Arguments>
auto driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
}

// The driver's codes are the runtime's.
void check_driver(int code, const char* call) { check_cuda(static_cast<cudaError_t>(code), call); }

}  // namespace

bool Gpu::has_driver() { return driver_function<unsigned>("cuInit") != nullptr; }

Gpu::Gpu(int number) : number_(number) {
  if (!has_driver()) throw std::runtime_error("there is no NVIDIA driver: libcuda.so.1 is missing");
  int count = 0;
  check_cuda(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  if (number < 0) check_cuda(cudaGetDevice(&number_), "cudaGetDevice");
  if (number_ >= count)
    throw std::runtime_error("there is no device " + std::to_string(number_) + ": CUDA sees " +
                             std::to_string(count));
  check_driver(driver_function<void**, int>("cuDevicePrimaryCtxRetain")(&context_, number_),
               "cuDevicePrimaryCtxRetain");
  const Scope scope(*this);
  if (!has_code_for_current_device())
    throw std::runtime_error("this build has no code for device " + std::to_string(number_));
}

std::shared_ptr<CUevent_st> Gpu::mark_all_work() const {
  static const auto record = driver_function<void*, cudaEvent_t>("cuCtxRecordEvent");  // from driver 555 on
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  std::shared_ptr<CUevent_st> owned(event, cudaEventDestroy);
  if (record) {
    check_driver(record(context_, event), "cuCtxRecordEvent");
  } else {
    check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }
  return owned;
}

Gpu::Scope::Scope(const Gpu& gpu) : pushed_(gpu.context_ != nullptr) {
  static const auto push = driver_function<void*>("cuCtxPushCurrent_v2");
  pushed_ = pushed_ && push(gpu.context_) == 0;  // it fails only while the process ends
}

Gpu::Scope::~Scope() {
  static const auto pop = driver_function<void**>("cuCtxPopCurrent_v2");
  if (pushed_) pop(nullptr);
}

}  // namespace cudaimage::python
