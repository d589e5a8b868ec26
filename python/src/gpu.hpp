#pragma once

#include <memory>

#include "kernels/runtime/stream.hpp"

namespace cudaimage::python {

// A device's primary context, which PyTorch, CuPy and the others use too. By default, the CPU.
class Gpu {
 public:
  Gpu() = default;
  // -1 is the calling thread's current device. Throws std::runtime_error, which says what is missing.
  explicit Gpu(int number);

  static bool has_driver();

  Backend backend() const { return context_ ? Backend::Cuda : Backend::Cpu; }
  int number() const { return number_; }

  // Returns when all that any stream of the context has queued so far is done. Needs a Scope.
  void wait_for_all_work() const;

  // Memory that may be let go on any thread.
  PooledBuffer allocate(size_t bytes) const;

  // Makes the context current: cudaSetDevice could not be undone without creating a context on device 0.
  // Within it, allocating and waiting do not end a graph capture of the program.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_ = false;
    cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
  };

 private:
  void* context_ = nullptr;  // never released, as by the others
  int number_ = -1;
};

}  // namespace cudaimage::python
