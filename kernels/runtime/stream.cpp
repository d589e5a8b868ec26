#include "kernels/runtime/stream.hpp"

#include <cstring>

#include "kernels/core/error.hpp"
#include "kernels/runtime/rows.hpp"
#include "kernels/runtime/timeline.hpp"

namespace cudaimage {

bool is_pageable(const void* address) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, address), "cudaPointerGetAttributes");
  return attributes.type == cudaMemoryTypeUnregistered;
}

Stream::Stream(Backend backend, std::shared_ptr<MemoryPool> pool) : pool_(std::move(pool)) {
  if (backend == Backend::Cpu) return;
  const Context::Scope scope(pool_->context());
  limits_.multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount);
  const size_t resident_threads =
      limits_.multiprocessors * device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  limits_.max_shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  timeline_ = std::make_shared<Timeline>(pool_->context(), handle_, pool_, resident_threads);
}

Stream::~Stream() {
  if (!on_gpu()) return;
  const Context::Scope scope(pool_->context());
  finish();
  timeline_->close();
  cudaStreamDestroy(handle_);
}

cudaStream_t Stream::handle() const {
  submit_deferred();
  return handle_;
}

void Stream::defer_launches() {
  if (on_gpu()) timeline_->defer_launches();
}

void Stream::begin_chain() {
  offer_scratch({});
  defer_launches();
  if (on_gpu()) timeline_->defer([](LaunchQueue& queue) { queue.begin_chain(); });
}

void Stream::launch(const KernelLaunch& launch) {
  allow_shared_bytes(launch.kernel, launch.shape.shared_bytes);
  if (launch.batched_kernel) allow_shared_bytes(launch.batched_kernel, launch.shape.shared_bytes);
  // A graph's nodes would lose their priority.
  if ((launch.shape.urgent && !is_in_batch()) ||
      !timeline_->defer([&](LaunchQueue& queue) { queue.add(launch); }))
    launch_now(handle(), launch.kernel, launch.shape, launch.arguments);
}

Slice Stream::take_scratch(Memory memory, size_t size, Purpose purpose) {
  if (!arena_ || memory == Memory::Pageable) {
    const PooledBuffer own = pool_->take(memory, size);
    return {own, own->data(), own->capacity()};
  }
  Slice slice = arena_->take(*pool_, memory, size, purpose);
  hold(slice.buffer);
  return slice;
}

void Stream::submit_deferred() const {
  if (on_gpu()) timeline_->submit_deferred();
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

void Stream::copy(const Plane& to, const Plane& from, size_t row_bytes, int rows) {
  if (is_in_batch()) return launch_row_copy({to, from, row_bytes, rows}, *this);
  if (rows == 1 || !on_gpu()) {
    for (int y = 0; y < rows; ++y) copy(to.data + y * to.stride, from.data + y * from.stride, row_bytes);
    return;
  }
  check_cuda(cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, row_bytes, rows, cudaMemcpyDefault,
                               handle()),
             "cudaMemcpy2DAsync");
}

void Stream::copy(const ImageView& to, const ImageView& from) {
  for (int plane = 0; plane < from.info().plane_count; ++plane)
    copy(to.planes[plane], from.planes[plane], from.row_bytes(plane), from.rows(plane));
}

void Stream::upload(const Slice& to, const Slice& from) {
  const Upload upload{to.buffer.get(), from.buffer.get(), to.data, from.data, from.size};
  if (!is_in_batch() || !timeline_->defer([&](LaunchQueue& queue) { queue.add(upload); }))
    copy(to.data, from.data, from.size);
}

void Stream::fill(void* to, uint8_t value, size_t size) {
  if (size == 0) return;
  if (is_in_batch()) {
    launch_row_copy({{static_cast<uint8_t*>(to)}, {}, size, 1, value}, *this);
  } else if (on_gpu()) {
    check_cuda(cudaMemsetAsync(to, value, size, handle()), "cudaMemsetAsync");
  } else {
    std::memset(to, value, size);
  }
}

Fence Stream::fence() const { return on_gpu() ? Fence(timeline_) : Fence(); }

void Stream::follow(const Fence& fence) {
  if (fence.timeline_ != timeline_ && !fence.known_reached()) fence.hold_back(handle());
}

void Stream::wait(const Fence& end, Waiting waiting) {
  end.wait(waiting);
  if (on_gpu()) timeline_->note_idle(end.number_);
  held_.clear();
}

void Stream::synchronize() {
  if (!on_gpu()) return;
  const Fence end = fence();
  check_cuda(cudaStreamSynchronize(handle()), "cudaStreamSynchronize");
  timeline_->note_idle(end.number_);
  held_.clear();
}

// The fences keep a failure, and what was launched before it may still run.
void Stream::finish() noexcept {
  try {
    synchronize();
  } catch (const std::exception&) {
    cudaStreamSynchronize(handle_);
  }
}

}  // namespace cudaimage
