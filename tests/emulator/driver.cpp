// The part of CUDA's driver interface that GStreamer's CUDA library uses.
#include <cuda.h>

#include <cstring>

#include "tests/emulator/gpu.hpp"

using emulator::Gpu;
using emulator::MemoryKind;

namespace {

constexpr size_t kPitchAlignment = 512;

CUresult allocate(void** pointer, MemoryKind kind, size_t size) {
  *pointer = Gpu().allocate(kind, size);
  return *pointer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

template <class Value>
CUresult answer(Value* result, Value value) {
  if (result) *result = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "an error"); }
CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "in the emulator"); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDeviceCanAccessPeer(int* can, CUdevice, CUdevice) { return answer(can, 0); }

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "Emulator", size);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return answer(value, attribute == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT ? int{kPitchAlignment} : 0);
}

extern "C" CUresult cuCtxCreate_v2(CUcontext* context, unsigned, CUdevice) {
  emulator::push_context(*context = new CUctx_st);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return answer(context, emulator::primary_context());
}

CUresult cuCtxDestroy(CUcontext context) {
  emulator::push_context(context);
  Gpu gpu;
  gpu.wait_for_device();
  delete emulator::pop_context();
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  emulator::push_context(context);
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }

CUresult cuCtxPopCurrent(CUcontext* context) { return answer(context, emulator::pop_context()); }

CUresult cuMemAllocHost(void** pointer, size_t size) { return allocate(pointer, MemoryKind::Pinned, size); }

CUresult cuMemAllocPitch(CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height, unsigned) {
  *pitch = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  return allocate(reinterpret_cast<void**>(pointer), MemoryKind::Device, *pitch * height);
}

CUresult cuMemFreeHost(void* pointer) {
  Gpu gpu;
  gpu.wait_for_device();
  gpu.free(pointer);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) { return cuMemFreeHost(reinterpret_cast<void*>(pointer)); }

// GStreamer's streams and the default one wait for each other, and for none of ours. So they are one.
CUresult cuStreamCreate(CUstream* stream, unsigned) { return answer(stream, CU_STREAM_LEGACY); }

CUresult cuStreamSynchronize(CUstream) {
  Gpu gpu;
  gpu.wait(emulator::end_of(gpu.default_queue()));
  return CUDA_SUCCESS;
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  cuStreamSynchronize(nullptr);
  const auto* from = copy->srcMemoryType == CU_MEMORYTYPE_HOST
                         ? static_cast<const char*>(copy->srcHost)
                         : reinterpret_cast<const char*>(copy->srcDevice);
  auto* to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? static_cast<char*>(copy->dstHost)
                                                       : reinterpret_cast<char*>(copy->dstDevice);
  for (size_t y = 0; y < copy->Height; ++y)
    std::memcpy(to + y * copy->dstPitch, from + y * copy->srcPitch, copy->WidthInBytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream) { return cuMemcpy2D(copy); }

// GStreamer refuses a driver that lacks any function that it knows. meson.build gives these their names.
extern "C" CUresult emulator_does_nothing() { return CUDA_SUCCESS; }
extern "C" CUresult emulator_refuses() { return CUDA_ERROR_NOT_SUPPORTED; }
