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

// cudaDeviceSynchronize and cuCtxRecordEvent would end every stream capture of the context. cudaFree waits
// for the same work, and leaves them alone.
void Gpu::wait_for_all_work() const {
  if (context_) const Buffer freed_at_once(Memory::Device, 1);
}

PooledBuffer Gpu::allocate(size_t bytes) const {
  const Scope scope(*this);
  return {new Buffer(context_ ? Memory::Device : Memory::Pageable, bytes), [gpu = *this](Buffer* buffer) {
            const Scope own_scope(gpu);
            delete buffer;
          }};
}

Gpu::Scope::Scope(const Gpu& gpu) {
  if (!gpu.context_) return;
  static const auto push = driver_function<void*>("cuCtxPushCurrent_v2");
  pushed_ = push(gpu.context_) == 0;  // it fails only after a fork, and while the process ends
  if (pushed_) cudaThreadExchangeStreamCaptureMode(&other_mode_);
}

Gpu::Scope::~Scope() {
  if (!pushed_) return;
  static const auto pop = driver_function<void**>("cuCtxPopCurrent_v2");
  cudaThreadExchangeStreamCaptureMode(&other_mode_);
  pop(nullptr);
}

}  // namespace cudaimage::python
