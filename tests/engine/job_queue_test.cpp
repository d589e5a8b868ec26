#include "engine/runtime/job_queue.hpp"

#include <gtest/gtest.h>

#include <future>

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

struct Numbered final : Job {
  Numbered(int own, std::function<void()> own_work) : number(own), work(std::move(own_work)) {}
  void start() override { work(); }

  int number;
  std::function<void()> work;
};

// Notes what is delivered: a job's number, or its negative for one that has failed or was not run.
class Recorder final : public JobQueue {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override { stop(); }

  void add(
      int number, RunOn run_on, std::function<void()> work = [] {}) {
    JobQueue::add(std::make_unique<Numbered>(number, std::move(work)), run_on);
  }

  std::vector<int> drain() {
    Lock locked = lock();
    wait_until_fewer_than(1, locked);
    return delivered_;
  }

  size_t stop() {
    Lock locked = lock();
    return JobQueue::stop(locked, [] { return nullptr; }).size();
  }

  std::atomic<bool> paused = false, ended = false;
  std::function<void()> on_delivery = [] {};

 private:
  bool is_paused() const override { return paused; }
  bool has_ended() const override { return ended; }
  bool must_pause() override { return false; }

  void deliver(Entry entry, Lock& lock) override {
    delivered_.push_back(static_cast<Numbered&>(*entry.job).number *
                         (entry.failure || entry.skipped ? -1 : 1));
    lock.unlock();
    on_delivery();
    lock.lock();
  }

  std::vector<int> delivered_;
};

TEST(JobQueues, WorkersRunSideBySideAndResultsKeepTheirOrder) {
  std::promise<void> last_has_run;
  Recorder queue;
  queue.add(1, RunOn::Worker, [&] { last_has_run.get_future().wait(); });
  queue.add(2, RunOn::Deliverer);
  queue.add(3, RunOn::Caller, [] { throw std::runtime_error("a failure"); });
  queue.add(4, RunOn::Worker, [&] { last_has_run.set_value(); });
  EXPECT_EQ(queue.drain(), (std::vector{1, 2, -3, 4}));
}

TEST(JobQueues, APauseHoldsResultsUntilTheProducerWaits) {
  std::promise<void> is_paused;
  Recorder queue;
  queue.add(1, RunOn::Worker, [&] { is_paused.get_future().wait(); });
  queue.paused = true;
  is_paused.set_value();
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(queue.in_flight(), 1);
  EXPECT_EQ(queue.drain(), std::vector{1});
}

TEST(JobQueues, NothingRunsAfterTheEnd) {
  Recorder queue;
  queue.ended = true;
  queue.add(1, RunOn::Worker, [] { ADD_FAILURE(); });
  EXPECT_EQ(queue.drain(), std::vector{-1});
}

TEST(JobQueues, ADeliveryMayStopItsOwnQueue) {
  std::promise<void> all_added;
  std::promise<size_t> discarded;
  Recorder queue;
  queue.on_delivery = [&] { discarded.set_value(queue.stop()); };
  queue.add(1, RunOn::Worker, [&] { all_added.get_future().wait(); });
  queue.add(2, RunOn::Worker);
  queue.add(3, RunOn::Deliverer);
  all_added.set_value();
  EXPECT_EQ(discarded.get_future().get(), 2);
  EXPECT_EQ(queue.drain(), std::vector{1});
}

}  // namespace
}  // namespace cudaimage::test
