#pragma once

#include <cuda_runtime_api.h>

#include <memory>

struct CUctx_st;

namespace cudaimage {

enum class Backend { Cpu, Cuda };

int device_attribute(cudaDeviceAttr name);  // of the current device

// A CUDA context, or by default the CPU.
class Context {
 public:
  Context() = default;
  // `owner` keeps the context alive.
  explicit Context(CUctx_st* handle, std::shared_ptr<void> owner = {})
      : handle_(handle), owner_(std::move(owner)) {}

  static bool has_driver();
  // Throws NoDevice unless there are a driver that is new enough and this device (-1: any).
  static void require_cuda(int device_number);
  // The one that PyTorch, CuPy and the CUDA runtime use. -1 is the thread's current device. Throws NoDevice.
  static Context primary(int device_number);
  static int current_device_number();  // the thread's; throws NoDevice
  // Throws NoDevice if this build cannot run on the GPU.
  void require_code() const;

  Backend backend() const { return handle_ ? Backend::Cuda : Backend::Cpu; }
  CUctx_st* handle() const { return handle_; }
  void* owner() const { return owner_.get(); }
  int device_number() const;  // -1 for the CPU

  // Makes the context current. A runtime call without one would quietly create another context.
  // Within it, allocating and waiting do not end a graph capture of the program.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    CUctx_st* outer_;
    bool pushed_ = false;
    cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
  };

 private:
  CUctx_st* handle_ = nullptr;
  std::shared_ptr<void> owner_;
};

}  // namespace cudaimage
