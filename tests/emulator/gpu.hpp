// The emulated GPU's state, behind both of CUDA's interfaces.
//
// It is as lazy as CUDA allows: work runs only when the host waits for it, or for work that depends on it. So
// a reader that has not waited for its writer sees old bytes, and an early writer spoils a reader's.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "tests/emulator/control.hpp"

struct CUctx_st;

namespace emulator {

inline constexpr int kMultiprocessors = 4;
inline constexpr size_t kDeviceBytes = size_t{8} << 30;

struct Queue;

// After the first `position` items of a queue. The default has been reached.
struct Point {
  std::shared_ptr<Queue> queue;
  uint64_t position = 0;
};

struct Work {
  std::function<void()> run;
  Point after{};
  bool slow = false;
};

struct Queue {
  CUctx_st* context = nullptr;
  std::deque<Work> waiting;
  uint64_t done = 0;
  int polls = 0;
};

enum class MemoryKind { Pageable, Pinned, Device };

// Holds the lock that the GPU's state is under.
class Gpu {
 public:
  Gpu();

  std::shared_ptr<Queue> new_queue();
  std::shared_ptr<Queue> default_queue();  // of the current context
  void add_kernel(Queue& queue, std::function<void()> run);

  void wait(const Point& point);
  bool poll(const Point& point);  // the first few in a row find nothing done
  void wait_for_device();

  void* allocate(MemoryKind kind, size_t size);  // null when memory is full
  void free(void* pointer);
  MemoryKind kind_of(const void* pointer) const;
  Counters& counters();

 private:
  std::unique_lock<std::mutex> lock_;
};

inline Point end_of(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->done + queue->waiting.size()};
}

// The calling thread's. Null stands for the primary one.
CUctx_st* current_context();
CUctx_st* primary_context();
void push_context(CUctx_st* context);
CUctx_st* pop_context();

}  // namespace emulator

struct CUctx_st {
  std::shared_ptr<emulator::Queue> default_queue;
};
struct CUstream_st {
  std::shared_ptr<emulator::Queue> queue;
};
struct CUevent_st {
  emulator::Point point;
};
