#include "kernels/runtime/parallel.hpp"

#include <sched.h>

#include <algorithm>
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
  int range_length;
  int next = 0;
  int running = 0;
  std::exception_ptr failure{};
};

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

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
    while (loop.next < loop.count) run_range(loop, lock);
    range_done_.wait(lock, [&] { return loop.running == 0; });
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  [[noreturn]] void help() {
    std::unique_lock lock(mutex_);
    for (;;) {
      loop_opened_.wait(lock, [this] { return !open_loops_.empty(); });
      run_range(*open_loops_.front(), lock);
    }
  }

  void run_range(Loop& loop, std::unique_lock<std::mutex>& lock) {
    const int begin = loop.next;
    const int end = begin + std::min(loop.range_length, loop.count - begin);
    loop.next = end;
    if (end == loop.count) std::erase(open_loops_, &loop);
    ++loop.running;
    lock.unlock();
    std::exception_ptr failure;
    try {
      loop.work(begin, end);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) loop.failure = failure;
    if (--loop.running == 0) range_done_.notify_all();
  }

  const int cores_ = usable_cores();
  std::mutex mutex_;
  std::condition_variable loop_opened_, range_done_;
  std::deque<Loop*> open_loops_;
};

}  // namespace

void parallel_for(int count, int grain, const std::function<void(int, int)>& work) {
  if (count <= 0) return;
  if (count <= grain) return work(0, count);
  // Never destroyed: a pipeline may still be running when the process exits.
  static ThreadPool& pool = *new ThreadPool;
  constexpr int kRangesPerCore = 4;
  Loop loop{work, count, std::max(grain, divide_up(count, kRangesPerCore * pool.cores()))};
  pool.run(loop);
}

}  // namespace cudaimage
