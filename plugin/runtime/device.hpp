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

// Where an element works: in a CUDA context, which it keeps alive, or by default on the CPU.
class Device {
 public:
  Device() = default;
  explicit Device(GstCudaContext* context);

  // Throws NoDevice unless there are a driver that is new enough and this device (-1: any).
  static void require_cuda(int device_id);

  // The process's one context on a device: each costs half a gigabyte. Throws NoDevice.
  static Device shared(int device_id);

  // Throws NoDevice if this build cannot run on the GPU.
  void require_code() const;

  Backend backend() const { return context_ ? Backend::Cuda : Backend::Cpu; }
  GstCudaContext* context() const { return context_.get(); }
  int id() const;
  bool operator==(const Device& other) const;

  // Makes the context current. A runtime call without one would quietly create another context.
  class Scope {
   public:
    explicit Scope(const Device& device);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_;
  };

  // An object with CUDA resources, which is made and destroyed in this context on whichever thread.
  template <class T, class... Arguments>
  std::shared_ptr<T> make(Arguments&&... arguments) const {
    const Scope scope(*this);
    return std::shared_ptr<T>(new T(std::forward<Arguments>(arguments)...), [device = *this](T* object) {
      const Scope inner(device);
      delete object;
    });
  }

 private:
  std::shared_ptr<GstCudaContext> context_;
};

}  // namespace cudaimage::plugin
