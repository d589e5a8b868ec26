#include "kernels/runtime/stream.hpp"

#include <cstring>

#include "kernels/core/error.hpp"

namespace cudaimage {

DeviceLimits current_device_limits() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  const auto attribute = [device](cudaDeviceAttr name) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, name, device), "cudaDeviceGetAttribute");
    return value;
  };
  return {attribute(cudaDevAttrMultiProcessorCount),
          static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin))};
}

Stream::Stream(Backend backend) {
  if (backend == Backend::Cpu) return;
  limits_ = current_device_limits();
  check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
}

Stream::~Stream() {
  if (handle_) cudaStreamDestroy(handle_);
}

void Stream::copy(void* to, const void* from, size_t size) {
  if (size == 0) return;
  if (on_gpu()) {
    check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, handle_), "cudaMemcpyAsync");
  } else {
    std::memcpy(to, from, size);
  }
}

void Stream::copy(const ImageView& to, const ImageView& from) {
  if (!on_gpu()) return copy_on_host(to, from);
  for (int plane = 0; plane < from.info().plane_count; ++plane) {
    check_cuda(cudaMemcpy2DAsync(to.planes[plane].data, to.planes[plane].stride, from.planes[plane].data,
                                 from.planes[plane].stride, from.row_bytes(plane), from.rows(plane),
                                 cudaMemcpyDefault, handle_),
               "cudaMemcpy2DAsync");
  }
}

void Stream::fill(void* to, uint8_t value, size_t size) {
  if (size == 0) return;
  if (on_gpu()) {
    check_cuda(cudaMemsetAsync(to, value, size, handle_), "cudaMemsetAsync");
  } else {
    std::memset(to, value, size);
  }
}

void Stream::fill(const Plane& to, uint8_t value, size_t row_bytes, int rows) {
  if (on_gpu()) {
    check_cuda(cudaMemset2DAsync(to.data, to.stride, value, row_bytes, rows, handle_), "cudaMemset2DAsync");
  } else {
    for (int y = 0; y < rows; ++y) std::memset(to.data + y * to.stride, value, row_bytes);
  }
}

void Stream::synchronize() {
  if (on_gpu()) check_cuda(cudaStreamSynchronize(handle_), "cudaStreamSynchronize");
}

Event::Event(Backend backend, HostWait wait) {
  if (backend == Backend::Cpu) return;
  const unsigned flags = cudaEventDisableTiming | (wait == HostWait::Sleep ? cudaEventBlockingSync : 0);
  check_cuda(cudaEventCreateWithFlags(&handle_, flags), "cudaEventCreateWithFlags");
}

Event::~Event() {
  if (handle_) cudaEventDestroy(handle_);
}

void Event::record(Stream& stream) {
  if (handle_) check_cuda(cudaEventRecord(handle_, stream.handle()), "cudaEventRecord");
}

void Event::hold_back(Stream& stream) const {
  if (handle_) check_cuda(cudaStreamWaitEvent(stream.handle(), handle_, 0), "cudaStreamWaitEvent");
}

void Event::wait() const {
  if (handle_) check_cuda(cudaEventSynchronize(handle_), "cudaEventSynchronize");
}

bool Event::reached() const {
  if (!handle_) return true;
  const cudaError_t state = cudaEventQuery(handle_);
  if (state == cudaErrorNotReady) return false;
  check_cuda(state, "cudaEventQuery");
  return true;
}

void copy_on_host(const ImageView& to, const ImageView& from) {
  for (int plane = 0; plane < from.info().plane_count; ++plane) {
    const Plane& target = to.planes[plane];
    const Plane& source = from.planes[plane];
    const size_t row_bytes = from.row_bytes(plane);
    const int rows = from.rows(plane);
    if (target.stride == source.stride && static_cast<size_t>(source.stride) == row_bytes) {
      std::memcpy(target.data, source.data, row_bytes * rows);
      continue;
    }
    for (int y = 0; y < rows; ++y) {
      std::memcpy(target.data + y * target.stride, source.data + y * source.stride, row_bytes);
    }
  }
}

}  // namespace cudaimage
