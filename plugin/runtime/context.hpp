#pragma once

#include <memory>
#include <stdexcept>

#include "kernels/runtime/stream.hpp"

using GstCudaContext = struct _GstCudaContext;

namespace cudaimage::plugin {

// CUDA cannot be used. what() says what is missing.
class NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A CUDA context, which it keeps alive, or by default the CPU.
class Context {
 public:
  Context() = default;
  explicit Context(GstCudaContext* context);

  // Throws NoDevice unless there are a driver that is new enough and this device (-1: any).
  static void require_cuda(int device_id);

  // The process's one context on a device: each costs half a gigabyte. Throws NoDevice.
  static Context shared(int device_id);

  // Throws NoDevice if this build cannot run on the GPU.
  void require_code() const;

  Backend backend() const { return context_ ? Backend::Cuda : Backend::Cpu; }
  GstCudaContext* get() const { return context_.get(); }
  int device_id() const;
  const void* handle() const;  // two GstCudaContexts may wrap the same one

  // Makes the context current. A runtime call without one would quietly create another context.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_;
  };

 private:
  std::shared_ptr<GstCudaContext> context_;
};

}  // namespace cudaimage::plugin
