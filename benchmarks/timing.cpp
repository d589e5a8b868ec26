#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <deque>
#include <future>

#include "benchmarks/bench.hpp"
#include "kernels/core/error.hpp"

namespace cudaimage::bench {
namespace {

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

class DeviceTimer {
 public:
  DeviceTimer() {
    check_cuda(cudaEventCreate(&start_), "cudaEventCreate");
    check_cuda(cudaEventCreate(&stop_), "cudaEventCreate");
  }
  DeviceTimer(const DeviceTimer&) = delete;
  DeviceTimer& operator=(const DeviceTimer&) = delete;
  ~DeviceTimer() {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }

  double mean_us(Stream& stream, int calls, const std::function<void(int)>& enqueue) {
    check_cuda(cudaEventRecord(start_, stream.handle()), "cudaEventRecord");
    for (int call = 0; call < calls; ++call) enqueue(calls_made_++);
    check_cuda(cudaEventRecord(stop_, stream.handle()), "cudaEventRecord");
    stream.synchronize();
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_, stop_), "cudaEventElapsedTime");
    return 1000.0 * milliseconds / calls;
  }

 private:
  cudaEvent_t start_ = nullptr, stop_ = nullptr;
  int calls_made_ = 0;
};

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double device_us(Stream& stream, const std::function<void(int)>& enqueue) {
  constexpr double kBatchUs = 2000;
  constexpr double kTooSlowToRepeatUs = 100000;
  DeviceTimer timer;
  timer.mean_us(stream, 1, enqueue);
  const double once = timer.mean_us(stream, 1, enqueue);
  if (once > kTooSlowToRepeatUs) return once;
  const int calls = std::clamp(static_cast<int>(kBatchUs / once), 1, 200);
  std::vector<double> batches(once > 5 * kBatchUs ? 3 : 9);
  for (double& batch : batches) batch = timer.mean_us(stream, calls, enqueue);
  return median_of(batches);
}

double wall_us(const std::function<void()>& work) {
  constexpr double kBudgetUs = 40000;
  for (int warm_up = 0; warm_up < 3; ++warm_up) work();
  std::vector<double> times;
  for (const auto begin = Clock::now(); times.size() < 7 || microseconds_since(begin) < kBudgetUs;) {
    const auto start = Clock::now();
    work();
    times.push_back(microseconds_since(start));
  }
  return median_of(times);
}

double per_second(int threads, const std::function<void(int)>& work, double budget_us) {
  for (int thread = 0; thread < threads; ++thread) work(thread);
  Clock::time_point start;
  std::barrier ready(threads, [&]() noexcept { start = Clock::now(); });
  std::vector<std::future<int>> loops;
  loops.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    loops.push_back(std::async(std::launch::async, [&, thread] {
      ready.arrive_and_wait();
      int calls = 0;
      for (; microseconds_since(start) < budget_us; ++calls) work(thread);
      return calls;
    }));
  }
  int calls = 0;
  for (auto& loop : loops) calls += loop.get();
  return calls * 1e6 / microseconds_since(start);
}

test::Picture time_filter(Row& row, Stream& stream, const test::Picture& input, const ImageLayout& output,
                          const Filter& filter) {
  const Colorimetry colorimetry = input.view().colorimetry;
  const test::BackendPicture source(input, stream);
  test::BackendPicture result(test::Picture(output, colorimetry), stream);
  const ImageView from = source.view();
  const ImageView to = result.view();
  row.ours = device_us(stream, [&](int) { filter(from, to); });

  constexpr size_t kFarBeyondTheCache = size_t{256} << 20;
  const size_t input_bytes = round_up<size_t>(input.layout().size, 256);
  const size_t pair_bytes = input_bytes + round_up<size_t>(output.size, 256);
  const size_t pairs = divide_up(kFarBeyondTheCache, pair_bytes);
  const Buffer ring(Memory::Device, pairs * pair_bytes);
  const auto pair = [&](size_t index) { return ring.data() + index % pairs * pair_bytes; };
  for (size_t index = 0; index < pairs; ++index) stream.copy(input.layout().view(pair(index)), from);
  row.rotating = device_us(stream, [&](int call) {
    filter(input.layout().view(pair(call), colorimetry), output.view(pair(call) + input_bytes, colorimetry));
  });
  return result.download();
}

}  // namespace cudaimage::bench
