#pragma once

#include <cuda_runtime_api.h>

#include "kernels/core/image.hpp"
#include "kernels/runtime/buffer.hpp"

namespace cudaimage {

enum class Backend { Cpu, Cuda };

struct DeviceLimits {
  int multiprocessors = 0;
  size_t max_shared_bytes = 0;  // for one block; 64 KiB on Turing
};

DeviceLimits current_device_limits();

// An ordered queue of work in the current CUDA context. On the CPU backend, work is done before the call
// that asks for it returns.
class Stream {
 public:
  explicit Stream(Backend backend);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Backend backend() const { return handle_ ? Backend::Cuda : Backend::Cpu; }
  bool on_gpu() const { return handle_ != nullptr; }
  cudaStream_t handle() const { return handle_; }
  const DeviceLimits& limits() const { return limits_; }

  // Where this backend keeps pictures.
  Memory image_memory() const { return on_gpu() ? Memory::Device : Memory::Pageable; }

  // Either side of a copy may be on the host or on a device.
  void copy(void* to, const void* from, size_t size);
  void copy(const ImageView& to, const ImageView& from);
  void fill(void* to, uint8_t value, size_t size);
  void fill(const Plane& to, uint8_t value, size_t row_bytes, int rows);

  // Spins. A live feed waits on an Event instead.
  void synchronize();

 private:
  cudaStream_t handle_ = nullptr;
  DeviceLimits limits_;
};

// A point in a stream. One that was never recorded has been reached.
class Event {
 public:
  // Only a Sleep event frees the core while the host waits; it costs more to record.
  enum class HostWait { Spin, Sleep };

  Event(Backend backend, HostWait wait);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(Stream& stream);
  void hold_back(Stream& stream) const;  // later work in `stream` starts after this point
  void wait() const;
  bool reached() const;

 private:
  cudaEvent_t handle_ = nullptr;
};

// Copies between two pictures in host memory, at once.
void copy_on_host(const ImageView& to, const ImageView& from);

}  // namespace cudaimage
