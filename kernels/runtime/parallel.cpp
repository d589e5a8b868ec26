#include "kernels/runtime/parallel.hpp"

#include "kernels/core/math.hpp"
#include "kernels/runtime/signal.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage {

// A helper that starts after the loop's end finds no share, and so touches nothing of the caller's.
void parallel_for(int count, int grain, const std::function<void(int, int)>& work) {
  constexpr int kSharesPerCore = 4;
  if (count <= 0) return;
  if (count <= grain) return work(0, count);
  const int cores = static_cast<int>(spare_cores()->most_threads) + 1;
  const int share = round_up(divide_up(count, kSharesPerCore * cores), grain),
            shares = divide_up(count, share);
  const auto taken = std::make_shared<std::atomic<int>>(0);
  const auto done = std::make_shared<Signal>(shares);
  const auto help = [=, &work, interruption = Interruption::current()] {
    const Interruption callers([&] { return Interruption::is_wanted(interruption); });
    for (int index = (*taken)++; index < shares; index = (*taken)++) {
      std::exception_ptr failure;
      try {
        const int end = index * share + std::min(share, count - index * share);
        for (int first = index * share; first < end; first += grain) {
          Interruption::check();
          work(first, std::min(first + grain, end));
        }
      } catch (...) {
        failure = std::current_exception();
      }
      done->count_down(failure);
    }
  };
  try {
    for (int helpers = 1; helpers < std::min(cores, shares); ++helpers) run_async(help, spare_cores());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread does their part
  }
  help();
  done->wait();
}

}  // namespace cudaimage
