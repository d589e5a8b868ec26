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
    scheduler_.emplace(device, [this] { return now_.load(); });
  }

  void SetUp() override { use(kLarge); }
  void pass(Scheduler::Clock::duration time) { now_ = now_.load() + time; }

  // Returns when the job has been admitted or waits in the queue.
  std::future<Ticket> ask(const Cost& cost) {
    std::future<Ticket> ticket =
        std::async(std::launch::async, [this, cost] { return scheduler_->admit(cost); });
    while (!is_ready(ticket) && !scheduler_->has_queue(cost.kind)) std::this_thread::yield();
    return ticket;
  }

  // As many as are admitted, and the first that is not. It gets in when the others go.
  struct Crowd {
    std::future<Ticket> waiting;
    std::vector<Ticket> admitted;
  };

  Crowd fill(const Cost& cost = {}) {
    Crowd crowd;
    while (is_ready(crowd.waiting = ask(cost))) crowd.admitted.push_back(crowd.waiting.get());
    return crowd;
  }

  size_t room_for(const Cost& cost = {}) { return fill(cost).admitted.size(); }

  std::future<Ticket> queue(const Cost& cost = {}) {
    std::future<Ticket> ticket = ask(cost);
    EXPECT_TRUE(still_waits(ticket));
    return ticket;
  }

  static bool is_ready(const std::future<Ticket>& ticket) {
    return ticket.wait_for(0s) == std::future_status::ready;
  }

  static bool still_waits(const std::future<Ticket>& ticket) {
    return ticket.wait_for(50ms) == std::future_status::timeout;
  }

  std::atomic<Scheduler::Clock::time_point> now_{Scheduler::Clock::time_point(1h)};
  std::optional<Scheduler> scheduler_;
};

TEST_F(Scheduling, ALargerDeviceAdmitsMoreOfEachKind) {
  for (const Kind kind : {Kind::Brief, Kind::Long, Kind::Batch}) {
    use(kSmall);
    const size_t on_small = room_for({.kind = kind});
    use(kLarge);
    EXPECT_GT(on_small, 1);
    EXPECT_GT(room_for({.kind = kind}), on_small);
  }
  EXPECT_LT(room_for({.kind = Kind::Long}), 128);  // the kernels that a GPU holds
}

TEST_F(Scheduling, BatchesLeaveRoomForFramesAndStillCountWhileAProcessWarmsUp) {
  const Cost round{2e9, 0, Kind::Batch};
  Crowd rounds = fill(round);
  EXPECT_EQ(rounds.admitted.size(), 5);
  EXPECT_GT(room_for({.work = 2e9}), 0);
  pass(100ms);
  EXPECT_TRUE(still_waits(rounds.waiting));
  pass(1s);
  EXPECT_TRUE(rounds.waiting.get());
}

TEST_F(Scheduling, CostlyJobsAreFewerButOneAlwaysRuns) {
  EXPECT_EQ(room_for({.bytes = 4 * kGigabyte}), 2);
  EXPECT_EQ(room_for({.work = 3e9}), 3);
  EXPECT_EQ(room_for({.work = 1e15, .bytes = 100 * kGigabyte}), 1);
}

TEST_F(Scheduling, TheOldestGoesFirstEvenIfAYoungerOneWouldFit) {
  Ticket running = scheduler_->admit({.bytes = 6 * kGigabyte});
  std::future<Ticket> large = queue({.bytes = 10 * kGigabyte}), small = queue({.bytes = kMegabyte});
  running.reset();
  running = large.get();
  EXPECT_TRUE(still_waits(small));
  running.reset();
  EXPECT_TRUE(small.get());
  EXPECT_FALSE(scheduler_->has_queue());
}

TEST_F(Scheduling, SlowJobsKeepNobodyOut) {
  Crowd slow = fill();
  pass(9ms);
  EXPECT_TRUE(still_waits(slow.waiting));
  pass(1ms);
  const Ticket admitted = slow.waiting.get();
  EXPECT_EQ(room_for(), slow.admitted.size() - 1);
}

TEST_F(Scheduling, LongJobsLeaveRoomForBriefOnes) {
  const size_t alone = room_for();
  const Crowd long_ones = fill({.kind = Kind::Long});
  EXPECT_EQ(room_for(), alone);
}

TEST_F(Scheduling, WaitingFilesCountUntilTheyGo) {
  for (const auto& [device, most] : {std::pair{kLarge, 132}, std::pair{kSmall, 32}}) {
    use(device);
    std::vector<std::shared_ptr<const void>> places;
    while (auto place = scheduler_->place_for_waiting_file()) places.push_back(std::move(place));
    EXPECT_EQ(places.size(), most);
    pass(1min);
    EXPECT_FALSE(scheduler_->place_for_waiting_file());
    places.pop_back();
    EXPECT_TRUE(scheduler_->place_for_waiting_file());
  }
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
