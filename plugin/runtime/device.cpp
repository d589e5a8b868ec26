#include "plugin/runtime/device.hpp"

#include <pthread.h>

#include <algorithm>

namespace cudaimage::plugin {

using namespace std::chrono_literals;

namespace {

constexpr size_t kTurns = 12;  // fill a GPU with ordinary frames
constexpr auto kLongestTurn = 10ms;

}  // namespace

DevicePtr Device::of(const Context& context) {
  static std::mutex mutex;
  static auto& known = *new std::vector<std::pair<const void*, std::weak_ptr<Device>>>;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [handle, weak] : known) {
    if (handle != context.handle()) continue;
    if (DevicePtr device = weak.lock()) return device;
  }
  auto device = std::make_shared<Device>(context);
  known.emplace_back(context.handle(), device);
  return device;
}

Device::Device(const Context& context)
    : context_(context),
      cuda_frames_(std::make_shared<CudaFrames>(context)),
      turnstile_(kTurns, kLongestTurn),
      housekeeper_([this] { keep_house(); }) {}

Device::~Device() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  closed_.notify_one();
  housekeeper_.join();
  const Context::Scope scope(context_);
  idle_.clear();
  pool_.reset();
}

PooledBuffer Device::take_for_waiting_file(size_t size) {
  constexpr long kMostFiles = 128;
  if (file_token_.use_count() > kMostFiles) return nullptr;
  if (PooledBuffer block = pool_->take_idle(Memory::Pinned, size, file_token_)) return block;
  const Context::Scope scope(context_);
  return pool_->take(Memory::Pinned, size, file_token_);
}

// A new workspace allocates, which stalls every other frame, whose successors would want new workspaces too.
// So the more there are, the longer a frame first waits for one to come back.
std::chrono::steady_clock::time_point Device::next_slot_due() const {
  constexpr std::chrono::microseconds kPauseForEach = 150us, kLongestPause = 5ms;
  return slot_made_at_ + std::min(kPauseForEach * std::ssize(lent_), kLongestPause);
}

bool Device::has_lane_to_spare() {
  if (turnstile_.has_queue()) return false;
  const std::lock_guard lock(mutex_);
  return waiting_for_slots_ == 0 && (!idle_.empty() || std::chrono::steady_clock::now() >= next_slot_due());
}

Device::Slots::iterator Device::lend_slot() {
  std::unique_lock lock(mutex_);
  ++waiting_for_slots_;
  while (on_gpu() && idle_.empty() && std::chrono::steady_clock::now() < next_slot_due())
    slot_returned_.wait_until(lock, next_slot_due());
  --waiting_for_slots_;
  if (idle_.empty()) {
    slot_made_at_ = std::chrono::steady_clock::now();
    lock.unlock();
    const Context::Scope scope(context_);
    Slots fresh;
    fresh.emplace_back(context_.backend(), pool_);
    lock.lock();
    idle_.splice(idle_.begin(), fresh);
  }
  lent_.splice(lent_.begin(), idle_, idle_.begin());
  return lent_.begin();
}

// A workspace that is in steady use would else keep the memory of an element that has long gone.
void Device::take_back(Slots::iterator slot) {
  std::unique_lock lock(mutex_);
  slot->used_in = period_;
  if (slot->tidied_in + 1 < period_) {
    slot->tidied_in = period_;
    lock.unlock();
    const Context::Scope scope(context_);
    slot->workspace.drop_unused();
    lock.lock();
  }
  idle_.splice(idle_.begin(), lent_, slot);
  slot_returned_.notify_one();
}

void Device::scrap(Slots::iterator slot) {
  const Context::Scope scope(context_);
  Slots freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  freed_after_unlocking.splice(freed_after_unlocking.end(), lent_, slot);
}

void Device::keep_house() {
  constexpr auto kPeriod = 1s;
  pthread_setname_np(pthread_self(), "cudaimage-tidy");
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, kPeriod, [this] { return closing_; })) {
    ++period_;
    lock.unlock();
    try {
      give_back_unused();
    } catch (const std::exception& error) {
      GST_WARNING("%s", error.what());  // the context is broken, so the next frame reports it
    }
    lock.lock();
  }
}

void Device::give_back_unused() {
  const Context::Scope scope(context_);
  Slots stale;
  {
    const std::lock_guard lock(mutex_);
    const auto first =
        std::ranges::find_if(idle_, [this](const Slot& slot) { return slot.used_in + 1 < period_; });
    stale.splice(stale.end(), idle_, first, idle_.end());
  }
  stale.clear();
  pool_->age();
  cuda_frames_->age();
  // Every pipeline stands still during a free, so a busy device keeps a little for its next burst.
  constexpr size_t kWorthAStall = size_t{64} << 20;
  const size_t unused = pool_->unused_bytes() + cuda_frames_->unused_bytes();
  if (unused == 0 || (unused < kWorthAStall && in_use()) || !work_is_brief()) return;
  while (pool_->free_one_unused() || cuda_frames_->free_one_unused()) {
    constexpr auto kToCatchUp = 10ms;
    if (in_use()) std::this_thread::sleep_for(kToCatchUp);
    if (!work_is_brief()) return;
  }
}

bool Device::in_use() {
  const std::lock_guard lock(mutex_);
  return !lent_.empty() || !idle_.empty();
}

// A free waits for all the work on the GPU, and keeps other threads out of the driver meanwhile.
bool Device::work_is_brief() {
  constexpr auto kBrief = 2ms;
  std::vector<Fence> ends;
  {
    const std::lock_guard lock(mutex_);
    for (Slot& slot : lent_) ends.push_back(slot.workspace.stream().fence());
  }
  if (std::ranges::count_if(ends, &Fence::reached) == std::ssize(ends)) return true;
  std::this_thread::sleep_for(kBrief);
  return std::ranges::all_of(ends, &Fence::reached);
}

}  // namespace cudaimage::plugin
