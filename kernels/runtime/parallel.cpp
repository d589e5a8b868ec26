#include "kernels/runtime/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "kernels/core/math.hpp"

namespace cudaimage {
namespace {

struct Loop {
  const std::function<void(int, int)>& work;
  int count;
  int grain;
  int share;  // what a thread takes at a time: a multiple of the grain
  const Interruption* interruption = Interruption::current();
  int next = 0;
  int running = 0;
  std::exception_ptr failure{};
};

class ThreadPool {
 public:
  ThreadPool() {
    for (int helper = 1; helper < cores_; ++helper) std::thread([this] { help(); }).detach();
  }

  int cores() const { return cores_; }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    open_loops_.push_back(&loop);
    loop_opened_.notify_all();
    while (loop.next < loop.count) run_share(loop, lock);
    share_done_.wait(lock, [&] { return loop.running == 0; });
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  [[noreturn]] void help() {
    std::unique_lock lock(mutex_);
    for (;;) {
      loop_opened_.wait(lock, [this] { return !open_loops_.empty(); });
      run_share(*open_loops_.front(), lock);
    }
  }

  void run_share(Loop& loop, std::unique_lock<std::mutex>& lock) {
    const int begin = loop.next;
    const int end = begin + std::min(loop.share, loop.count - begin);
    loop.next = end;
    if (end == loop.count) std::erase(open_loops_, &loop);
    ++loop.running;
    lock.unlock();
    std::exception_ptr failure;
    try {
      const Interruption callers([&loop] { return Interruption::is_wanted(loop.interruption); });
      for (int first = begin; first < end; first += loop.grain) {
        Interruption::check();
        loop.work(first, std::min(first + loop.grain, end));
      }
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) loop.failure = failure;
    if (--loop.running == 0) share_done_.notify_all();
  }

  const int cores_ = usable_cores();
  std::mutex mutex_;
  std::condition_variable loop_opened_, share_done_;
  std::deque<Loop*> open_loops_;
};

// Never destroyed: a pipeline may still be running when the process exits. The child of a fork has none of
// its threads, one of which may have held the lock, so it makes another.
ThreadPool& thread_pool() {
  static std::atomic<ThreadPool*> pool = nullptr;
  static std::mutex making;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { pool = nullptr; });
  if (!pool) {
    const std::lock_guard lock(making);
    if (!pool) pool = new ThreadPool;
  }
  return *pool;
}

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(int count, int grain, const std::function<void(int, int)>& work) {
  if (count <= 0) return;
  if (count <= grain) return work(0, count);
  ThreadPool& pool = thread_pool();
  constexpr int kSharesPerCore = 4;
  Loop loop{work, count, grain, round_up(divide_up(count, kSharesPerCore * pool.cores()), grain)};
  pool.run(loop);
}

}  // namespace cudaimage
