#include "kernels/runtime/context.hpp"

#include <dlfcn.h>

#include <string>

#include "kernels/core/error.hpp"
#include "kernels/runtime/rows.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage {
namespace {

// We must load where there is no driver to link with.
template <class... Arguments>
auto driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
}

thread_local CUctx_st* scoped_context = nullptr;
thread_local bool stays_relaxed = false;  // our own threads capture nothing

void exchange_capture_mode(cudaStreamCaptureMode& mode) {
  static const auto exchange = driver_function<cudaStreamCaptureMode*>("cuThreadExchangeStreamCaptureMode");
  exchange(&mode);
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// The driver's codes are the runtime's.
void require_success(int code, const char* call) {
  if (code != cudaSuccess) throw NoDevice(CudaError(static_cast<cudaError_t>(code), call).what());
}

}  // namespace

int device_attribute(cudaDeviceAttr name) {
  int device = 0, value = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&value, name, device), "cudaDeviceGetAttribute");
  return value;
}

bool Context::has_driver() {
  static const bool is_there = driver_function<unsigned>("cuInit") != nullptr;
  return is_there;
}

void Context::require_cuda(int device_number) {
  if (!has_driver()) throw NoDevice("no NVIDIA driver is installed (libcuda.so.1 does not load)");
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    throw NoDevice("the NVIDIA driver is too old: it supports CUDA " + version_text(driver) +
                   ", and this build needs CUDA " + version_text(CUDART_VERSION));
  }
  if (result == cudaErrorNoDevice) throw NoDevice("the NVIDIA driver finds no CUDA device");
  require_success(result, "cudaGetDeviceCount");
  if (device_number >= count) {
    throw NoDevice("there is no CUDA device " + std::to_string(device_number) + ": the driver finds " +
                   std::to_string(count));
  }
}

int Context::current_device_number() {
  int number = -1;
  require_cuda(number);
  require_success(cudaGetDevice(&number), "cudaGetDevice");
  return number;
}

// It is never released, as by the others.
Context Context::primary(int device_number) {
  if (device_number < 0) device_number = current_device_number();
  require_cuda(device_number);
  CUctx_st* handle = nullptr;
  require_success(driver_function<CUctx_st**, int>("cuDevicePrimaryCtxRetain")(&handle, device_number),
                  "cuDevicePrimaryCtxRetain");
  return Context(handle);
}

void Context::require_code() const {
  const Scope scope(*this);
  if (has_code_for_current_device()) return;
  const int major = device_attribute(cudaDevAttrComputeCapabilityMajor);
  const int minor = device_attribute(cudaDevAttrComputeCapabilityMinor);
  throw NoDevice("this build has no code for this GPU (compute capability " + std::to_string(major) + "." +
                 std::to_string(minor) + "); see the build option gpu_architectures");
}

int Context::device_number() const {
  const Scope scope(*this);
  int number = -1;
  if (handle_) check_cuda(cudaGetDevice(&number), "cudaGetDevice");
  return number;
}

// cudaSetDevice could not be undone without creating a context on device 0.
// A frame opens a dozen scopes, and threads contend for the driver, so none makes a call that it can spare.
Context::Scope::Scope(const Context& context) : outer_(scoped_context) {
  if (!context.handle_ || context.handle_ == outer_) return;
  static const auto push = driver_function<CUctx_st*>("cuCtxPushCurrent_v2");
  pushed_ = push(context.handle_) == 0;  // it fails only after a fork, and while the process ends
  if (!pushed_) return;
  scoped_context = context.handle_;
  if (!stays_relaxed) exchange_capture_mode(other_mode_);
  stays_relaxed = is_pooled_thread;
}

Context::Scope::~Scope() {
  if (!pushed_) return;
  static const auto pop = driver_function<CUctx_st**>("cuCtxPopCurrent_v2");
  if (!stays_relaxed) exchange_capture_mode(other_mode_);
  pop(nullptr);
  scoped_context = outer_;
}

}  // namespace cudaimage
