#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "kernels/tensor/tensor.hpp"
#include "python/src/tensors.hpp"

namespace cudaimage::python {

struct Item {
  std::string path{};  // if there are no bytes
  std::optional<std::span<const uint8_t>> bytes{};
  int raw_width = 0, raw_height = 0;  // if the bytes are rows of RGB
  tensor::Variation variation{};
};

struct Order {
  std::vector<Item> items;
  PooledBuffer values;
  std::vector<tensor::SlotReport> reports;
  size_t unfinished_slices = 0;
  std::exception_ptr failure{};
};

// Fills batches on threads of its own, which know nothing of Python.
class Loader {
 public:
  Loader(const tensor::Settings& settings, const Gpu& gpu, int threads);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  // Ends the threads. Orders that are under way are never done.
  void stop();

  // The items' bytes must stay until the order is done, or the loader has stopped.
  std::shared_ptr<const Order> submit(std::vector<Item> items);

  // Whether the order was done in time.
  bool wait_for(const Order& order, std::chrono::milliseconds time);

 private:
  struct Slice {
    std::shared_ptr<Order> order;
    size_t first, end;
  };

  void work();
  // Returns the first slot that it has left.
  size_t fill_some(Order& order, size_t first, size_t end, Workspace& workspace) const;
  void give_back_unused(Workspace& workspace, std::chrono::steady_clock::time_point& tidied_at);

  const tensor::Settings settings_;
  const Gpu gpu_;
  const size_t most_threads_;
  std::shared_ptr<TensorStore> tensors_;
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>();
  std::atomic<std::chrono::steady_clock::time_point> pool_aged_at_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable slice_added_, order_done_;
  std::deque<Slice> slices_;
  size_t idle_threads_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace cudaimage::python
