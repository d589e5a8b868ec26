#include "engine/runtime/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

namespace cudaimage {
namespace {

using namespace std::chrono_literals;

constexpr double kWorkOfAMultiprocessor = 7.6e7;  // about 2 ms, which bounds a stop and a frame's wait
constexpr size_t kUsualDepth = 8;
constexpr size_t kMegabyte = size_t{1} << 20;

// A GPU holds 128 kernels at once, or with fewer than 48 multiprocessors as few as 16. Long ones leave room.
size_t long_kernels_of(int multiprocessors) { return std::clamp(multiprocessors * 7 / 8, 4, 112); }

}  // namespace

Scheduler::Scheduler(const DeviceProperties& device, std::function<Clock::time_point()> now)
    : now_(std::move(now)),
      most_work_(device.multiprocessors > 0 ? device.multiprocessors * kWorkOfAMultiprocessor
                                            : std::numeric_limits<double>::infinity()),
      most_bytes_(device.memory_bytes / 8),
      most_bytes_a_client_(std::clamp(device.memory_bytes / 32, 128 * kMegabyte, 320 * kMegabyte)),
      usual_depth_(device.multiprocessors > 0 ? kUsualDepth : std::min<size_t>(device.cores, kUsualDepth)),
      most_waiting_files_(std::max(device.multiprocessors, 32)),
      queues_{{{std::max<size_t>(device.multiprocessors / 11, 6), 10ms},
               {long_kernels_of(device.multiprocessors), 100ms},
               {std::max<size_t>(device.multiprocessors / 4, 8), 500ms}}} {}

bool Scheduler::fits(const Queue& queue, size_t jobs, const Cost& running, const Cost& cost) const {
  return jobs < queue.most_jobs && running.bytes + cost.bytes <= most_bytes_ &&
         (cost.kind == Cost::Kind::Long || running.work + cost.work <= most_work_);
}

// The newest jobs that leave no room for this one must end or time out. Alone, any job has room. Every frame
// comes by here, and other cores have written the jobs, so they are read only if their sum is too much.
Scheduler::Clock::duration Scheduler::time_until_room(const Queue& queue, const Cost& cost) const {
  if (fits(queue, queue.running.size(), queue.running_sum, cost)) return 0s;
  Cost sum{};
  size_t count = 0;
  for (const Job& job : queue.running | std::views::reverse) {
    sum += job.cost;
    if (!fits(queue, ++count, sum, cost)) return *job.running_since + queue.timeout - now_();
  }
  return 0s;
}

// Whoever is then first in the queue is woken too, to watch the time.
void Scheduler::start_waiting(Queue& queue) {
  while (!queue.waiting.empty() && time_until_room(queue, queue.waiting.front().cost) <= 0s) {
    Job& job = queue.waiting.front();
    job.running_since = now_();
    queue.running_sum += job.cost;
    job.called.notify_one();
    queue.running.splice(queue.running.end(), queue.waiting, queue.waiting.begin());
    if (!queue.waiting.empty()) queue.waiting.front().called.notify_one();
  }
}

Scheduler::Ticket Scheduler::admit(const Cost& cost) {
  Queue& queue = queues_[static_cast<size_t>(cost.kind)];
  std::unique_lock lock(queue.mutex);
  const auto job = queue.waiting.emplace(queue.waiting.end());
  job->cost = cost;
  for (start_waiting(queue); !job->running_since; start_waiting(queue)) {
    job->called.wait(lock, [&] { return job->running_since || job == queue.waiting.begin(); });
    if (!job->running_since) job->called.wait_for(lock, time_until_room(queue, cost));
  }
  return {this, {job}};
}

void Scheduler::EndJob::operator()(Scheduler* scheduler) const {
  Queue& queue = scheduler->queues_[static_cast<size_t>(job->cost.kind)];
  const std::lock_guard lock(queue.mutex);
  queue.running_sum.work -= job->cost.work;
  queue.running_sum.bytes -= job->cost.bytes;
  queue.running.erase(job);
  scheduler->start_waiting(queue);
}

bool Scheduler::has_queue(Cost::Kind kind) {
  Queue& queue = queues_[static_cast<size_t>(kind)];
  const std::lock_guard lock(queue.mutex);
  return !queue.waiting.empty();
}

size_t Scheduler::depth_for(const Cost& cost, bool waits_for_each) const {
  // Long jobs differ much in their times, and the oldest holds up the delivery of the others.
  const bool is_long = cost.kind == Cost::Kind::Long && std::isfinite(most_work_);
  const double fitting =
      std::min(most_work_ / std::max(cost.work, 1.0),
               static_cast<double>(most_bytes_a_client_) / std::max(1.0, static_cast<double>(cost.bytes)));
  const size_t most = usual_depth_ * (is_long ? 4 : (waits_for_each ? 1 : 2));
  return static_cast<size_t>(std::clamp(fitting, 1.0, static_cast<double>(most)));
}

Scheduler::Clock::duration Scheduler::time_until_new_stream(size_t streams_in_use) {
  return stream_made_at_.load() + std::min<Clock::duration>(150us * streams_in_use, 5ms) - now_();
}

bool Scheduler::is_busy(size_t streams_in_use) {
  constexpr size_t kBusyStreams = 6;
  constexpr int kRememberedJobs = 32;
  return (busy_jobs_left_ =
              streams_in_use >= kBusyStreams ? kRememberedJobs : std::max(busy_jobs_left_ - 1, 0)) > 0;
}

}  // namespace cudaimage
