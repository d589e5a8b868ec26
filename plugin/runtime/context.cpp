#include "plugin/runtime/context.hpp"

#include <map>
#include <mutex>

#include "kernels/core/error.hpp"
#include "kernels/runtime/probe.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace

Context::Context(GstCudaContext* context)
    : context_(GST_CUDA_CONTEXT(gst_object_ref(context)), UnrefObject{}) {}

void Context::require_cuda(int device_id) {
  if (!load_cuda_library()) throw NoDevice("no NVIDIA driver is installed (libcuda.so.1 does not load)");
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    throw NoDevice("the NVIDIA driver is too old: it supports CUDA " + version_text(driver) +
                   ", and this plugin was built with CUDA " + version_text(CUDART_VERSION));
  }
  if (result == cudaErrorNoDevice) throw NoDevice("the NVIDIA driver finds no CUDA device");
  if (result != cudaSuccess) throw NoDevice(CudaError(result, "cudaGetDeviceCount").what());
  if (device_id >= count) {
    throw NoDevice("there is no CUDA device " + std::to_string(device_id) + ": the driver finds " +
                   std::to_string(count));
  }
}

Context Context::shared(int device_id) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, GWeakRef>;  // GLib writes to the references until exit
  const std::lock_guard lock(mutex);
  GWeakRef& known = contexts[device_id];
  ObjectPtr<GstCudaContext> context(static_cast<GstCudaContext*>(g_weak_ref_get(&known)));
  if (!context) {
    context.reset(gst_cuda_context_new(device_id));
    if (!context) {
      throw NoDevice("cuCtxCreate failed on CUDA device " + std::to_string(device_id) +
                     ": it is out of memory or in exclusive use");
    }
    g_weak_ref_set(&known, context.get());
  }
  return Context(context.get());
}

void Context::require_code() const {
  const Scope scope(*this);
  if (has_code_for_current_device()) return;
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device_id());
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device_id());
  throw NoDevice("this build has no code for this GPU (compute capability " + std::to_string(major) + "." +
                 std::to_string(minor) + "); see the build option gpu_architectures");
}

int Context::device_id() const {
  guint device_id = 0;
  g_object_get(get(), "cuda-device-id", &device_id, nullptr);
  return static_cast<int>(device_id);
}

const void* Context::handle() const { return context_ ? gst_cuda_context_get_handle(get()) : nullptr; }

Context::Scope::Scope(const Context& context)
    : pushed_(context.get() && gst_cuda_context_push(context.get())) {}

Context::Scope::~Scope() {
  if (pushed_) gst_cuda_context_pop(nullptr);
}

}  // namespace cudaimage::plugin
