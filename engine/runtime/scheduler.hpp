#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

namespace cudaimage {

// An estimate of what a job takes.
struct Cost {
  enum class Kind {
    Brief,  // kernels of microseconds
    Long,   // a progressive file: milliseconds of a sliver of the GPU
    Batch,  // files on their way to a tensor
  };

  double work = 0;  // in what one tap of the bilateral filter costs for one sample
  size_t bytes = 0;
  Kind kind = Kind::Brief;

  void operator+=(const Cost& more) { *this = {work + more.work, bytes + more.bytes, kind}; }
};

struct DeviceProperties {
  int multiprocessors;  // 0 for the CPU
  size_t memory_bytes;
  int cores;
};

// Decides what starts when on one device. Any thread may use it.
class Scheduler {
  struct Job;
  struct EndJob {
    std::list<Job>::iterator job;
    void operator()(Scheduler* scheduler) const;
  };

 public:
  using Clock = std::chrono::steady_clock;
  using Ticket = std::unique_ptr<Scheduler, EndJob>;  // the job counts until it goes

  explicit Scheduler(const DeviceProperties& device, std::function<Clock::time_point()> now = Clock::now);

  // Jobs of a kind are admitted oldest first. After a stall, hundreds of cameras would else crowd the driver
  // and take new memory, and so keep each other from catching up.
  Ticket admit(const Cost& cost);
  bool has_queue(Cost::Kind kind = Cost::Kind::Brief);

  // In pinned memory, or null if many are taken. It may outlive the scheduler. Every file comes by here from
  // its source's thread, so this takes no lock.
  std::shared_ptr<const void> place_for_waiting_file() const {
    return waiting_files_.use_count() > most_waiting_files_ ? nullptr : waiting_files_;
  }

  // How many such jobs one client should have in flight. `waits_for_each` is false for a filter, which leaves
  // the waiting to a later element.
  size_t depth_for(const Cost& cost, bool waits_for_each = true) const;

  // A new stream allocates, which stalls every other frame, whose successors would want new streams too. So
  // the more there are in use, the longer a job first waits for one to come back.
  Clock::duration time_until_new_stream(size_t streams_in_use);
  void note_new_stream() { stream_made_at_ = now_(); }

  // Whether to cut work for throughput, not for latency. A change costs an update of every kernel in a graph,
  // so it stays true for some jobs.
  bool is_busy(size_t streams_in_use);

 private:
  struct Job {
    Cost cost;
    std::condition_variable called;
    std::optional<Clock::time_point> running_since;
  };

  struct Queue {
    size_t most_jobs;
    Clock::duration timeout;  // after which a job no longer counts, so that slow ones keep nobody out
    std::mutex mutex{};
    std::list<Job> waiting{}, running{};
    Cost running_sum{};
  };

  bool fits(const Queue& queue, size_t jobs, const Cost& running, const Cost& cost) const;
  Clock::duration time_until_room(const Queue& queue, const Cost& cost) const;
  void start_waiting(Queue& queue);

  const std::function<Clock::time_point()> now_;
  const double most_work_;
  const size_t most_bytes_, most_bytes_a_client_, usual_depth_;
  const long most_waiting_files_;
  const std::shared_ptr<const void> waiting_files_ = std::make_shared<int>();
  std::array<Queue, 3> queues_;
  std::atomic<Clock::time_point> stream_made_at_{};
  std::atomic<int> busy_jobs_left_ = 0;
};

}  // namespace cudaimage
