#include <gtest/gtest.h>

#include "kernels/runtime/parallel.hpp"
#include "kernels/runtime/signal.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage::test {
namespace {

using namespace std::chrono_literals;

TEST(Threads, AQuotaHoldsBackItsOwnTasksOnlyAndKeepsTheirOrder) {
  const auto quota = std::make_shared<ThreadQuota>(ThreadQuota{1});
  const auto gate = std::make_shared<Signal>(), done = std::make_shared<Signal>(4);
  std::vector<int> order;
  for (const int number : {1, 2, 3, 4}) {
    const auto task = [=, &order] {
      if (number == 1) gate->wait();
      order.push_back(number);
      done->count_down();
    };
    run_async(task, quota);
  }
  EXPECT_FALSE(done->wait_for(50ms));
  run_async([gate] { gate->count_down(); });
  done->wait();
  EXPECT_EQ(order, (std::vector{1, 2, 3, 4}));
}

TEST(Threads, ALoopEndsWhileEveryHelperIsTaken) {
  const auto gate = std::make_shared<Signal>();
  for (int core = 0; core < usable_cores(); ++core) run_async([gate] { gate->wait(); }, spare_cores());
  std::vector<int> visits(100);
  parallel_for(100, 1, [&](int begin, int) { parallel_for(3, 1, [&](int, int) { ++visits[begin]; }); });
  gate->count_down();
  EXPECT_EQ(visits, std::vector(100, 3));
}

TEST(Threads, AnInterruptionReachesALoopsHelpers) {
  std::atomic<int> visits = 0;
  const Interruption interruption([&] { return visits >= 10; });
  EXPECT_THROW(parallel_for(100'000, 1, [&](int, int) { ++visits; }), Interrupted);
  EXPECT_LT(visits, 10 + usable_cores());
}

}  // namespace
}  // namespace cudaimage::test
