// Runs the threads of a block as fibers, which change only at barriers and warp exchanges.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "tests/emulator/kernel.hpp"
#include "tests/emulator/threads.hpp"

// Null without AddressSanitizer.
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, size_t);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, size_t*);

// swapcontext makes a system call at every switch, which is a hundred times slower.
extern "C" void emulator_switch_stack(void** save, void* resume);
asm(R"(
  .pushsection .text
  .globl emulator_switch_stack
emulator_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace emulator {
namespace {

constexpr size_t kStackBytes = size_t{1} << 20;
constexpr int kMaxThreads = 1024;
constexpr uint64_t kGarbage = 0xa5a5a5a5a5a5a5a5;

struct Context {
  void* stack_pointer = nullptr;
  const void* stack = nullptr;
  size_t stack_bytes = 0;
};

enum class State { Runnable, AtBlockBarrier, AtWarpBarrier, Done };

struct Thread {
  Context context;
  State state = State::Done;
  uint3 index{};
  unsigned warp_mask = 0;
  uint64_t offered = 0;
  WarpValues received{};
};

struct Warp {
  unsigned alive = 0, waiting = 0;
};

struct Block {
  const ThreadBody* body = nullptr;
  Context scheduler;
  std::array<Thread, kMaxThreads> threads;
  std::array<Warp, kMaxThreads / 32> warps;
  int size = 0, alive = 0, current = 0;
  Votes gathering{}, result{};
  std::vector<uint4> shared;
} block;

[[noreturn]] void fail(const char* cause) {
  std::fprintf(stderr, "emulated kernel, block (%u, %u, %u): %s\n", blockIdx.x, blockIdx.y, blockIdx.z,
               cause);
  std::abort();
}

void switch_context(Context& from, const Context& to) {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
  emulator_switch_stack(&from.stack_pointer, to.stack_pointer);
  if (!__sanitizer_finish_switch_fiber) return;
  // The scheduler runs on the stack of whichever host thread launched the kernel.
  Context previous;
  __sanitizer_finish_switch_fiber(fake_stack, &previous.stack, &previous.stack_bytes);
  if (&from == &block.scheduler) return;
  block.scheduler.stack = previous.stack;
  block.scheduler.stack_bytes = previous.stack_bytes;
}

void suspend() { switch_context(block.threads[block.current].context, block.scheduler); }

void release_block_if_complete() {
  if (block.alive == 0 || block.gathering.voters != block.alive) return;
  block.result = std::exchange(block.gathering, {});
  for (int index = 0; index < block.size; ++index) {
    if (block.threads[index].state == State::AtBlockBarrier) block.threads[index].state = State::Runnable;
  }
}

void release_warp_if_complete(int warp_index, unsigned mask) {
  Warp& warp = block.warps[warp_index];
  Thread* threads = &block.threads[warp_index * 32];
  WarpValues values{mask & warp.alive, {}};
  if ((warp.waiting & values.lanes) != values.lanes) return;
  for (int lane = 0; lane < 32; ++lane) {
    const bool takes_part = values.lanes >> lane & 1;
    if (takes_part && threads[lane].warp_mask != mask) return;
    values.values[lane] = takes_part ? threads[lane].offered : kGarbage;
  }
  for (int lane = 0; lane < 32; ++lane) {
    if (!(values.lanes >> lane & 1)) continue;
    threads[lane].received = values;
    threads[lane].state = State::Runnable;
  }
  warp.waiting &= ~values.lanes;
}

void retire_current_thread() {
  const int warp_index = block.current / 32;
  Warp& warp = block.warps[warp_index];
  block.threads[block.current].state = State::Done;
  warp.alive &= ~(1U << lane());
  --block.alive;
  for (unsigned rest = warp.waiting; rest != 0; rest = (rest & (rest - 1)) & warp.waiting) {
    release_warp_if_complete(warp_index, block.threads[warp_index * 32 + std::countr_zero(rest)].warp_mask);
  }
  release_block_if_complete();
}

[[noreturn]] void thread_main() {
  if (__sanitizer_finish_switch_fiber) {
    __sanitizer_finish_switch_fiber(nullptr, &block.scheduler.stack, &block.scheduler.stack_bytes);
  }
  for (;;) {
    (*block.body)();
    retire_current_thread();
    suspend();
  }
}

Context new_context(int index) {
  void* stack =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) fail("no memory for a stack");
  // Stacks start at different offsets, or they would all compete for the same cache sets.
  void** top = reinterpret_cast<void**>(static_cast<char*>(stack) + kStackBytes - index % 128 * 448);
  constexpr int kSavedRegisters = 6;
  top[-2] = reinterpret_cast<void*>(thread_main);
  return {top - 2 - kSavedRegisters, stack, kStackBytes};
}

void run_block(bool backwards) {
  block.warps = {};
  block.alive = block.size;
  for (int index = 0; index < block.size; ++index) {
    block.threads[index].state = State::Runnable;
    block.warps[index / 32].alive |= 1U << index % 32;
  }
  std::memset(static_cast<void*>(block.shared.data()), 0xa5, block.shared.size() * sizeof(uint4));
  while (block.alive > 0) {
    bool ran = false;
    for (int turn = 0; turn < block.size; ++turn) {
      block.current = backwards ? block.size - 1 - turn : turn;
      Thread& thread = block.threads[block.current];
      if (thread.state != State::Runnable) continue;
      threadIdx = thread.index;
      switch_context(block.scheduler, thread.context);
      ran = true;
    }
    if (!ran) fail("its threads wait at different barriers");
  }
}

}  // namespace

void* dynamic_shared_memory() { return block.shared.data(); }

int lane() { return block.current % 32; }

void yield() { suspend(); }

Votes meet_block(bool vote) {
  block.threads[block.current].state = State::AtBlockBarrier;
  block.gathering.yes += vote;
  ++block.gathering.voters;
  release_block_if_complete();
  suspend();
  return block.result;
}

const WarpValues& meet_warp(unsigned mask, uint64_t value) {
  if (!(mask >> lane() & 1)) fail("a lane is missing from its own mask");
  Thread& thread = block.threads[block.current];
  thread.state = State::AtWarpBarrier;
  thread.warp_mask = mask;
  thread.offered = value;
  block.warps[block.current / 32].waiting |= 1U << lane();
  release_warp_if_complete(block.current / 32, mask);
  suspend();
  return thread.received;
}

void run_grid(const ThreadBody& body, dim3 grid, dim3 shape, size_t shared_bytes) {
  gridDim = grid;
  blockDim = shape;
  block.body = &body;
  block.size = static_cast<int>(shape.x * shape.y * shape.z);
  block.shared = std::vector<uint4>(std::max<size_t>(1, (shared_bytes + sizeof(uint4) - 1) / sizeof(uint4)));
  for (int index = 0; index < block.size; ++index) {
    Thread& thread = block.threads[index];
    if (!thread.context.stack) thread.context = new_context(index);
    thread.index = {index % shape.x, index / shape.x % shape.y, index / (shape.x * shape.y)};
  }
  // Some blocks run their threads backwards, which exposes a missing barrier in either direction.
  static unsigned blocks_run = 0;
  for (blockIdx.z = 0; blockIdx.z < grid.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block(std::popcount(++blocks_run) % 2 == 1);
    }
  }
}

}  // namespace emulator
