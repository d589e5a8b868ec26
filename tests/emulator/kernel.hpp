#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <utility>

namespace emulator {

using ThreadBody = std::function<void()>;

// Copies a launch's arguments, and returns what each of its threads runs.
using ArgumentBinder = std::function<ThreadBody(void** arguments)>;

void register_binder(const void* handle, ArgumentBinder binder);

template <class... Parameters, size_t... Index>
ThreadBody bind_arguments(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments,
                          std::index_sequence<Index...>) {
  return [kernel, ... values = *static_cast<Parameters*>(arguments[Index])] { kernel(values...); };
}

template <class... Parameters>
const void* register_kernel(void (*kernel)(Parameters...)) {
  const void* handle = reinterpret_cast<const void*>(kernel);
  register_binder(handle, [kernel](void** arguments) {
    return bind_arguments(kernel, arguments, std::index_sequence_for<Parameters...>{});
  });
  return handle;
}

// Runs the blocks in order of their index, each thread on a stack of its own.
void run_grid(const ThreadBody& body, dim3 grid, dim3 block, size_t shared_bytes);

}  // namespace emulator
