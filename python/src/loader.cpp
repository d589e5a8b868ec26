#include "python/src/loader.hpp"

#include <filesystem>
#include <fstream>

#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/mender.hpp"
#include "python/src/activity.hpp"

namespace cudaimage::python {
namespace {

// Files that have been read, and wait to be decoded together.
class ReadFiles {
 public:
  void add(const Item& item) {
    tensor::FileInput& input = inputs.emplace_back(
        tensor::FileInput{item.bytes.value_or(std::span<const uint8_t>()), item.variation});
    if (!item.bytes) input.fault = read(item.path, input.bytes);
    if (std::vector<uint8_t> file = jpeg::Mender().mend(input.bytes).file; !file.empty())
      input.bytes = mended_.emplace_back(std::move(file));
    bytes += input.bytes.size();
  }

  std::vector<tensor::FileInput> inputs;
  size_t bytes = 0;

 private:
  // Returns what is wrong. Only a regular file has a size, and reading anything else might never end.
  std::string read(const std::string& path, std::span<const uint8_t>& contents) {
    std::error_code error;
    const size_t size = std::filesystem::file_size(path, error);
    if (error) return error == std::errc::not_supported ? "not a regular file" : error.message();
    if (size > jpeg::kMaxFileBytes)
      return "the file is past the limit of " + std::to_string(jpeg::kMaxFileBytes >> 20) + " MiB";
    const Buffer& buffer = contents_.emplace_back(Memory::Pageable, size + 1);
    std::ifstream file(path, std::ios::binary);
    if (!file || file.read(buffer.as<char>(), static_cast<std::streamsize>(size)).bad())
      return std::generic_category().message(errno);
    contents = {buffer.data(), static_cast<size_t>(file.gcount())};
    return "";
  }

  std::vector<Buffer> contents_;
  std::vector<std::vector<uint8_t>> mended_;
};

tensor::SlotReport fill_from_rows(const Item& item, std::span<const uint8_t> rows,
                                  const tensor::Settings& settings, uint8_t* slot, Workspace& workspace) {
  Stream& stream = workspace.stream();
  const PooledBuffer pixels = stream.pool().take(stream.image_memory(), rows.size());
  stream.hold(pixels);
  stream.copy(pixels->data(), rows.data(), rows.size());
  const Plane plane{pixels->data(), static_cast<ptrdiff_t>(rows.size()) / item.raw_height};
  tensor::SlotReport report = tensor::fill_from_picture(
      {Format::RGB, item.raw_width, item.raw_height, {plane}}, item.variation, settings, slot, workspace);
  stream.wait(stream.fence(), Waiting::Thrifty);
  return report;
}

}  // namespace

Loader::Loader(const tensor::Settings& settings, const Gpu& gpu, int threads)
    : settings_(settings),
      gpu_(gpu),
      most_threads_(threads),
      tensors_(std::make_shared<TensorStore>(gpu, settings.batch * settings.slot_bytes())) {}

Loader::~Loader() {
  stop();
  const Gpu::Scope scope(gpu_);
  pool_.reset();
}

void Loader::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  slice_added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

std::shared_ptr<const Order> Loader::submit(std::vector<Item> items) {
  const Activity activity;
  const size_t count = items.size();
  auto order = std::make_shared<Order>(
      Order{std::move(items), tensors_->take(), std::vector<tensor::SlotReport>(count)});
  const size_t slice_items = std::min<size_t>(divide_up(count, most_threads_), tensor::kSliceFiles);
  const std::lock_guard lock(mutex_);
  if (stopping_) throw std::runtime_error("the loader is closed");
  for (size_t first = 0; first < count; first += slice_items, ++order->unfinished_slices)
    slices_.push_back({order, first, std::min(first + slice_items, count)});
  for (; idle_threads_ < slices_.size() && threads_.size() < most_threads_; ++idle_threads_)
    threads_.emplace_back([this] { work(); });
  slice_added_.notify_all();
  return order;
}

bool Loader::wait_for(const Order& order, std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return order_done_.wait_for(lock, time, [&] { return order.unfinished_slices == 0; });
}

void Loader::work() {
  pthread_setname_np(pthread_self(), "cudaimage");
  const Gpu::Scope scope(gpu_);
  std::optional<Workspace> workspace;
  auto tidied_at = std::chrono::steady_clock::now();
  for (std::unique_lock lock(mutex_);; ++idle_threads_) {
    slice_added_.wait(lock, [this] { return stopping_ || !slices_.empty(); });
    if (stopping_) return;
    --idle_threads_;
    const Slice slice = std::move(slices_.front());
    slices_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      constexpr int kMostYields = 32;  // so that a program that keeps forking still gets its files
      for (size_t next = slice.first, yields = 0; next < slice.end && !stopping_;) {
        const Activity activity;
        const Interruption interruption([&] {
          return stopping_ || Activity::is_python_ending() ||
                 (yields < kMostYields && Activity::holds_up_a_fork());
        });
        if (!workspace) workspace.emplace(gpu_.backend(), pool_);
        try {
          next = fill_some(*slice.order, next, slice.end, *workspace);
        } catch (const Interrupted&) {
          ++yields;
        }
        give_back_unused(*workspace, tidied_at);
      }
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) slice.order->failure = failure;
    if (--slice.order->unfinished_slices == 0) order_done_.notify_all();
  }
}

size_t Loader::fill_some(Order& order, size_t first, size_t end, Workspace& workspace) const {
  uint8_t* slot = order.values->data() + first * settings_.slot_bytes();
  if (const Item& item = order.items[first]; item.raw_height > 0 && item.bytes) {
    order.reports[first] = fill_from_rows(item, *item.bytes, settings_, slot, workspace);
    return first + 1;
  }
  ReadFiles files;
  size_t next = first;
  for (; next < end && order.items[next].raw_height == 0 && files.bytes < tensor::kSliceBytes; ++next)
    files.add(order.items[next]);
  std::ranges::move(tensor::fill_from_files(files.inputs, settings_, slot, workspace), &order.reports[first]);
  return next;
}

// What one huge file took does not stay for the whole run.
void Loader::give_back_unused(Workspace& workspace, std::chrono::steady_clock::time_point& tidied_at) {
  constexpr std::chrono::seconds kPeriod(2);
  const auto now = std::chrono::steady_clock::now();
  if (now - tidied_at < kPeriod) return;
  tidied_at = now;
  workspace.drop_unused();
  if (auto aged_at = pool_aged_at_.load();
      now - aged_at < kPeriod || !pool_aged_at_.compare_exchange_strong(aged_at, now))
    return;
  pool_->age();
  constexpr size_t kKeptBytes = size_t{256} << 20;  // freeing waits for the whole device
  while (pool_->unused_bytes() > kKeptBytes && pool_->free_one_unused()) {
  }
}

}  // namespace cudaimage::python
