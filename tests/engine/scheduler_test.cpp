// With a fake clock and fake devices.
#include "engine/runtime/scheduler.hpp"

#include <gtest/gtest.h>

#include <future>

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;
using Ticket = Scheduler::Ticket;
using Kind = Cost::Kind;

constexpr size_t kMegabyte = size_t{1} << 20, kGigabyte = size_t{1} << 30;
constexpr DeviceProperties kLarge{132, 80 * kGigabyte, 16}, kSmall{20, 4 * kGigabyte, 4},
    kCpu{0, 16 * kGigabyte, 2};

class Scheduling : public testing::Test {
 protected:
  void use(const DeviceProperties& device) {
    scheduler_ = std::make_shared<Scheduler>(device, [this] { return now_.load(); });
  }

  void SetUp() override { use(kLarge); }
  void pass(Scheduler::Clock::duration time) { now_ = now_.load() + time; }

  Ticket try_admit(const Cost& cost) { return scheduler_->admit(cost, false); }

  std::vector<Ticket> fill(const Cost& cost = {}) {
    std::vector<Ticket> tickets;
    while (Ticket ticket = try_admit(cost)) tickets.push_back(std::move(ticket));
    return tickets;
  }

  std::future<Ticket> queue(const Cost& cost = {}) {
    std::future<Ticket> ticket =
        std::async(std::launch::async, [this, cost] { return scheduler_->admit(cost); });
    while (!scheduler_->has_queue()) std::this_thread::yield();
    EXPECT_TRUE(still_waits(ticket));
    return ticket;
  }

  static bool still_waits(const std::future<Ticket>& ticket) {
    return ticket.wait_for(50ms) == std::future_status::timeout;
  }

  std::atomic<Scheduler::Clock::time_point> now_{Scheduler::Clock::time_point(1h)};
  std::shared_ptr<Scheduler> scheduler_;
};

TEST_F(Scheduling, ALargerDeviceAdmitsMoreOfEachKind) {
  for (const Kind kind : {Kind::Brief, Kind::Long, Kind::Batch, Kind::Staging}) {
    use(kSmall);
    const size_t on_small = fill({.kind = kind}).size();
    use(kLarge);
    EXPECT_GT(on_small, 1);
    EXPECT_GT(fill({.kind = kind}).size(), on_small);
  }
  EXPECT_LT(fill({.kind = Kind::Long}).size(), 128);  // the kernels that a GPU holds
}

TEST_F(Scheduling, BatchesLeaveRoomForFramesAndStillCountWhileAProcessWarmsUp) {
  const Cost round{2e9, 0, Kind::Batch};
  const std::vector<Ticket> rounds = fill(round);
  EXPECT_EQ(rounds.size(), 5);
  EXPECT_TRUE(try_admit({.work = 2e9}));
  pass(100ms);
  EXPECT_FALSE(try_admit(round));
  pass(1s);
  EXPECT_TRUE(try_admit(round));
}

TEST_F(Scheduling, CostlyJobsAreFewerButOneAlwaysRuns) {
  EXPECT_EQ(fill({.bytes = 4 * kGigabyte}).size(), 2);
  EXPECT_EQ(fill({.work = 3e9}).size(), 3);
  EXPECT_EQ(fill({.work = 1e15, .bytes = 100 * kGigabyte}).size(), 1);
}

TEST_F(Scheduling, TheOldestGoesFirstEvenIfAYoungerOneWouldFit) {
  Ticket running = scheduler_->admit({.bytes = 6 * kGigabyte});
  std::future<Ticket> large = queue({.bytes = 10 * kGigabyte}), small = queue({.bytes = kMegabyte});
  EXPECT_FALSE(try_admit({}));
  running.reset();
  running = large.get();
  EXPECT_TRUE(still_waits(small));
  running.reset();
  EXPECT_TRUE(small.get());
  EXPECT_FALSE(scheduler_->has_queue());
}

TEST_F(Scheduling, SlowJobsKeepNobodyOut) {
  const std::vector<Ticket> slow = fill();
  std::future<Ticket> waiting = queue();
  pass(9ms);
  EXPECT_TRUE(still_waits(waiting));
  pass(1ms);
  const Ticket admitted = waiting.get();
  EXPECT_EQ(fill().size(), slow.size() - 1);
}

TEST_F(Scheduling, LongJobsAndWaitingFilesLeaveRoomForBriefOnes) {
  const size_t alone = fill().size();
  const std::vector<Ticket> long_ones = fill({.kind = Kind::Long}), staged = fill({.kind = Kind::Staging});
  EXPECT_EQ(fill().size(), alone);
  pass(1min);
  EXPECT_FALSE(try_admit({.kind = Kind::Staging}));
}

TEST_F(Scheduling, AClientsDepthFallsWithTheCostOfItsJobs) {
  const Cost frame{1e8, 9 * kMegabyte};
  EXPECT_EQ(scheduler_->depth_for(frame), 8);
  EXPECT_EQ(scheduler_->depth_for(frame, false), 16);
  EXPECT_EQ(scheduler_->depth_for({0, 9 * kMegabyte, Kind::Long}), 32);
  EXPECT_EQ(scheduler_->depth_for({2.5e9, 9 * kMegabyte, Kind::Long}), 4);
  EXPECT_EQ(scheduler_->depth_for({1e8, 100 * kMegabyte}), 3);
  EXPECT_EQ(scheduler_->depth_for({1e12, 0}), 1);
  use(kSmall);
  EXPECT_EQ(scheduler_->depth_for({5e8, 0}), 3);
  use(kCpu);
  EXPECT_EQ(scheduler_->depth_for({1e12, kMegabyte}), 2);
}

TEST_F(Scheduling, TheMoreStreamsAreInUseTheLongerANewOneWaits) {
  EXPECT_LE(scheduler_->time_until_new_stream(100), 0s);
  scheduler_->note_new_stream();
  EXPECT_LE(scheduler_->time_until_new_stream(0), 0s);
  EXPECT_LT(scheduler_->time_until_new_stream(2), scheduler_->time_until_new_stream(20));
  pass(5ms);
  EXPECT_LE(scheduler_->time_until_new_stream(1000), 0s);
}

TEST_F(Scheduling, ABusyMomentIsRememberedForSomeJobs) {
  EXPECT_FALSE(scheduler_->is_busy(2));
  EXPECT_TRUE(scheduler_->is_busy(20));
  int jobs = 0;
  while (jobs < 1000 && scheduler_->is_busy(0)) ++jobs;
  EXPECT_EQ(jobs, 31);
}

}  // namespace
}  // namespace cudaimage::test
