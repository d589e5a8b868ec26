#include "engine/runtime/job_queue.hpp"

#include <gtest/gtest.h>

#include <future>

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

struct Numbered final : Job<int> {
  Numbered(int own, std::function<void()> own_work) : number(own), work(std::move(own_work)) {}
  void start() override { work(); }
  int deliver() override { return number; }

  int number;
  std::function<void()> work;
};

// Notes what is delivered: a job's number, or its negative for one that has failed or was not run.
class Recorder final : public JobQueue<int> {
 public:
  ~Recorder() override { stop(); }

  void add(
      int number, RunOn run_on, std::function<void()> work = [] {}) {
    JobQueue::add(std::make_unique<Numbered>(number, std::move(work)), run_on);
  }

  std::vector<int> results() {
    drain();
    const Lock lock(mutex_);
    return delivered_;
  }

  size_t stop() {
    Lock lock(mutex_);
    return take_all(lock).size();
  }

  std::atomic<bool> paused = false, ended = false;
  std::function<void()> on_delivery = [] {};

 private:
  int answer() const override { return delivered_.empty() ? 0 : delivered_.back(); }
  bool is_paused() const override { return paused; }
  bool has_ended() const override { return ended; }
  bool must_pause() override { return false; }

  void deliver(Entry entry, Lock& lock) override {
    delivered_.push_back(entry.job->deliver() * (entry.failure || entry.state == State::Skipped ? -1 : 1));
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
  EXPECT_EQ(queue.results(), (std::vector{1, 2, -3, 4}));
}

TEST(JobQueues, APauseHoldsResultsUntilTheProducerWaits) {
  std::promise<void> is_paused;
  Recorder queue;
  queue.add(1, RunOn::Worker, [&] { is_paused.get_future().wait(); });
  queue.paused = true;
  is_paused.set_value();
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(queue.in_flight(), 1);
  EXPECT_EQ(queue.results(), std::vector{1});
}

TEST(JobQueues, NothingRunsAfterTheEnd) {
  Recorder queue;
  queue.ended = true;
  queue.add(1, RunOn::Worker, [] { ADD_FAILURE(); });
  EXPECT_EQ(queue.results(), std::vector{-1});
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
  EXPECT_EQ(queue.results(), std::vector{1});
}

TEST(JobQueues, EachKeepsItsThreadBetweenFrames) {
  std::array<Recorder, 2> queues;
  std::array<std::thread::id, 2> threads;
  for (size_t index = 0; index < queues.size(); ++index) {
    queues[index].add(1, RunOn::Deliverer, [&] { threads[index] = std::this_thread::get_id(); });
    queues[index].results();
    std::this_thread::sleep_for(10ms);  // for a thread that leaves to be idle in the pool
  }
  EXPECT_NE(threads[0], threads[1]);
}

TEST(JobQueues, AJobThatRunsHereIsAnsweredAndMayStopTheQueue) {
  Recorder queue;
  std::thread::id started_on;
  const auto note_thread = [&] { started_on = std::this_thread::get_id(); };
  queue.on_delivery = [&] { EXPECT_EQ(queue.stop(), 0); };
  EXPECT_EQ(queue.run_here(std::make_unique<Numbered>(7, note_thread), Waiting::Eager), 7);
  EXPECT_EQ(started_on, std::this_thread::get_id());
  EXPECT_TRUE(queue.is_flushing());
}

}  // namespace
}  // namespace cudaimage::test
