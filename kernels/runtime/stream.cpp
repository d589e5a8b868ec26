#include "kernels/runtime/stream.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/error.hpp"
#include "kernels/runtime/timeline.hpp"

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

Stream::Stream(Backend backend, std::shared_ptr<MemoryPool> pool) : pool_(std::move(pool)) {
  if (backend == Backend::Cpu) return;
  limits_ = current_device_limits();
  check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  timeline_ = std::make_shared<Timeline>(handle_);
}

Stream::~Stream() {
  if (!on_gpu()) return;
  finish();
  timeline_->close();
  cudaStreamDestroy(handle_);
}

cudaStream_t Stream::handle() const {
  submit_gathered();
  return handle_;
}

void Stream::begin_gathering() {
  if (on_gpu()) timeline_->begin_gathering();
}

bool Stream::gather(const KernelLaunch& launch) { return timeline_->gather(launch); }

void Stream::submit_gathered() const {
  if (on_gpu()) timeline_->submit_gathered();
}

// The limit belongs to the kernel, not to the launch. It is raised all the way, so that threads that
// launch one kernel with different sizes cannot lower it under each other.
void Stream::allow_shared_bytes(const void* kernel, size_t bytes) {
  constexpr size_t kSafeWithoutAsking = size_t{32} << 10;  // the default 48 KiB counts static arrays too
  if (bytes <= kSafeWithoutAsking ||
      std::ranges::find(unlimited_kernels_, kernel) != unlimited_kernels_.end())
    return;
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  const auto most = static_cast<int>(limits_.max_shared_bytes - attributes.sharedSizeBytes);
  if (attributes.maxDynamicSharedSizeBytes < most) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
               "cudaFuncSetAttribute");
  }
  unlimited_kernels_.push_back(kernel);
}

void Stream::copy(void* to, const void* from, size_t size) {
  if (size == 0) return;
  if (on_gpu()) {
    check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, handle()), "cudaMemcpyAsync");
  } else {
    std::memcpy(to, from, size);
  }
}

void Stream::copy(const ImageView& to, const ImageView& from) {
  if (!on_gpu()) return copy_on_host(to, from);
  for (int plane = 0; plane < from.info().plane_count; ++plane) {
    check_cuda(cudaMemcpy2DAsync(to.planes[plane].data, to.planes[plane].stride, from.planes[plane].data,
                                 from.planes[plane].stride, from.row_bytes(plane), from.rows(plane),
                                 cudaMemcpyDefault, handle()),
               "cudaMemcpy2DAsync");
  }
}

void Stream::fill(void* to, uint8_t value, size_t size) {
  if (size == 0) return;
  if (on_gpu()) {
    check_cuda(cudaMemsetAsync(to, value, size, handle()), "cudaMemsetAsync");
  } else {
    std::memset(to, value, size);
  }
}

void Stream::fill(const Plane& to, uint8_t value, size_t row_bytes, int rows) {
  if (on_gpu()) {
    check_cuda(cudaMemset2DAsync(to.data, to.stride, value, row_bytes, rows, handle()), "cudaMemset2DAsync");
  } else {
    for (int y = 0; y < rows; ++y) std::memset(to.data + y * to.stride, value, row_bytes);
  }
}

void Stream::hold(std::shared_ptr<const void> used) {
  if (on_gpu() && std::ranges::find(held_, used) == held_.end()) held_.push_back(std::move(used));
}

Fence Stream::fence() const { return on_gpu() ? Fence(timeline_, timeline_->next_number()) : Fence(); }

void Stream::follow(const Fence& fence) {
  if (!fence.is_on(timeline_.get()) && !fence.known_reached()) fence.hold_back(handle());
}

void Stream::wait(const Fence& end, Waiting waiting) {
  end.wait(waiting);
  held_.clear();
}

void Stream::synchronize() {
  if (!on_gpu()) return;
  const uint64_t end = timeline_->next_number();
  check_cuda(cudaStreamSynchronize(handle()), "cudaStreamSynchronize");
  timeline_->note_reached(end);
  held_.clear();
}

// A stream that fails has a broken context, in which nothing runs any more.
void Stream::finish() noexcept {
  if (!on_gpu()) return;
  try {
    submit_gathered();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the fences keep the failure
  }
  cudaStreamSynchronize(handle_);
}

}  // namespace cudaimage
