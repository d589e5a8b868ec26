#include "tests/emulator/gpu.hpp"

#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace emulator {
namespace {

struct Allocation {
  MemoryKind kind;
  size_t size;
};

struct State {
  std::mutex mutex;
  std::vector<std::shared_ptr<Queue>> queues;
  CUctx_st primary;
  std::map<const char*, Allocation, std::greater<>> allocations;
  Counters counters{};
  bool launches_are_slow = false, slow_ones_may_end = true;
  std::condition_variable slow_ones_ended;

  size_t& bytes(MemoryKind kind) {
    return kind == MemoryKind::Device ? counters.device_bytes : counters.pinned_bytes;
  }
};

// Never destroyed: a pipeline may still be running when the process exits.
State& state() {
  static State& only = *new State;
  return only;
}

thread_local std::vector<CUctx_st*> contexts;

// Returns false if a slow kernel is in the way.
bool run_to(const Point& point) {
  while (point.queue && point.queue->done < point.position) {
    const Work& next = point.queue->waiting.front();
    if ((next.slow && !state().slow_ones_may_end) || !run_to(next.after)) return false;
    if (next.run) next.run();
    point.queue->waiting.pop_front();
    ++point.queue->done;
    point.queue->polls = 0;
  }
  return true;
}

}  // namespace

CUctx_st* current_context() { return contexts.empty() ? primary_context() : contexts.back(); }

CUctx_st* primary_context() { return &state().primary; }

void push_context(CUctx_st* context) { contexts.push_back(context); }

CUctx_st* pop_context() {
  CUctx_st* context = contexts.empty() ? nullptr : contexts.back();
  if (context) contexts.pop_back();
  return context;
}

Gpu::Gpu() : lock_(state().mutex) {}

std::shared_ptr<Queue> Gpu::new_queue() {
  std::erase_if(state().queues,
                [](const auto& queue) { return queue.use_count() == 1 && queue->waiting.empty(); });
  auto queue = std::make_shared<Queue>();
  queue->context = current_context();
  return state().queues.emplace_back(std::move(queue));
}

std::shared_ptr<Queue> Gpu::default_queue() {
  CUctx_st& context = *current_context();
  if (!context.default_queue) context.default_queue = new_queue();
  return context.default_queue;
}

void Gpu::add_kernel(Queue& queue, std::function<void()> run) {
  ++counters().launches;
  queue.waiting.push_back({std::move(run), {}, state().launches_are_slow});
}

void Gpu::wait(const Point& point) {
  state().slow_ones_ended.wait(lock_, [point] { return run_to(point); });
}

bool Gpu::poll(const Point& point) {
  constexpr int kPollsInVain = 2;
  if (!point.queue || point.queue->done >= point.position) return true;
  return ++point.queue->polls > kPollsInVain && run_to(point);
}

// The newest first, which is the order that a missing wait likes least.
void Gpu::wait_for_device() {
  ++counters().device_waits;
  std::vector<Point> ends;
  for (const auto& queue : state().queues) {
    if (queue->context == current_context()) ends.insert(ends.begin(), end_of(queue));
  }
  for (const Point& end : ends) wait(end);
}

// New memory holds garbage, as it may on a device.
void* Gpu::allocate(MemoryKind kind, size_t size) {
  void* pointer = nullptr;
  if (size > kDeviceBytes - state().bytes(kind) || posix_memalign(&pointer, 512, size) != 0) return nullptr;
  std::memset(pointer, 0xa5, size);
  state().allocations[static_cast<char*>(pointer)] = {kind, size};
  state().bytes(kind) += size;
  ++counters().allocations;
  return pointer;
}

void Gpu::free(void* pointer) {
  if (!pointer) return;
  const Allocation allocation = state().allocations.extract(static_cast<char*>(pointer)).mapped();
  state().bytes(allocation.kind) -= allocation.size;
  std::free(pointer);
}

MemoryKind Gpu::kind_of(const void* pointer) const {
  const auto* byte = static_cast<const char*>(pointer);
  const auto below = state().allocations.lower_bound(byte);
  const bool inside = below != state().allocations.end() && byte < below->first + below->second.size;
  return inside ? below->second.kind : MemoryKind::Pageable;
}

Counters& Gpu::counters() { return state().counters; }

Counters counters() { return Gpu().counters(); }

void begin_slow_kernels() {
  const Gpu gpu;
  state().launches_are_slow = true;
  state().slow_ones_may_end = false;
}

void end_slow_kernels() {
  const Gpu gpu;
  state().launches_are_slow = false;
}

void finish_slow_kernels() {
  const Gpu gpu;
  state().launches_are_slow = false;
  state().slow_ones_may_end = true;
  state().slow_ones_ended.notify_all();
}

void occupy_default_stream() {
  Gpu gpu;
  state().slow_ones_may_end = false;
  gpu.default_queue()->waiting.push_back({{}, {}, true});
}

}  // namespace emulator
