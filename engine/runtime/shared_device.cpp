#include "engine/runtime/shared_device.hpp"

#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>

#include "engine/runtime/activity.hpp"
#include "kernels/core/error.hpp"
#include "kernels/runtime/thread_pool.hpp"

namespace cudaimage {
namespace {

using namespace std::chrono_literals;

DeviceProperties properties_of(const Context& context) {
  if (!context.handle())
    return {0, static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE)), usable_cores()};
  const Context::Scope scope(context);
  size_t free = 0, total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return {current_device_limits().multiprocessors, total, usable_cores()};
}

}  // namespace

std::optional<BackendChoice> backend_in_environment() {
  const char* name = std::getenv(kBackendVariable);
  if (!name || !*name || strcasecmp(name, "auto") == 0) return BackendChoice::Auto;
  if (strcasecmp(name, "cuda") == 0) return BackendChoice::Cuda;
  return strcasecmp(name, "cpu") == 0 ? std::optional(BackendChoice::Cpu) : std::nullopt;
}

// The child of a fork lacks the threads of its parent's devices.
DevicePtr SharedDevice::of(const Context& context) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::pair<pid_t, const void*>, std::weak_ptr<SharedDevice>>;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<SharedDevice>& weak = known[{getpid(), context.handle()}];
  DevicePtr device = weak.lock();
  if (!device) weak = device = std::make_shared<SharedDevice>(context);
  return device;
}

SharedDevice::SharedDevice(const Context& context)
    : context_(context), scheduler_(std::make_shared<Scheduler>(properties_of(context))) {}

SharedDevice::~SharedDevice() {
  closing_.set_value();
  trimmer_.join();
  pool_->free_idle();  // a frame that is still out keeps the pool
}

PooledBuffer SharedDevice::take_for_waiting_file(size_t size) {
  Scheduler::Ticket ticket = scheduler_->admit({.bytes = size, .kind = Cost::Kind::Staging}, false);
  return ticket ? pool_->take(Memory::Pinned, size, std::move(ticket)) : nullptr;
}

bool SharedDevice::has_room_to_spare() {
  const auto [lent, idle, awaited] = streams_.usage();
  return awaited == 0 && !scheduler_->has_queue() &&
         (idle > 0 || scheduler_->time_until_new_stream(lent) <= 0s);
}

void SharedDevice::trim_now_and_then(const std::future<void>& closing) {
  pthread_setname_np(pthread_self(), "cudaimage-trim");
  while (closing.wait_for(1s) == std::future_status::timeout) {
    try {
      trim();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next frame meets the failure
    }
  }
}

void SharedDevice::trim() {
  const Activity activity;
  const Context::Scope scope(context_);
  streams_.age();
  const size_t unused = pool_->age();
  const StreamPool::Usage usage = streams_.usage();
  if (usage.lent == 0) quarantine_->release_leftovers();

  // A free waits for all the work on the GPU, and every pipeline stands still meanwhile. So a busy device
  // keeps a little for its next burst.
  constexpr size_t kWorthAStall = size_t{64} << 20;
  const bool is_in_use = usage.lent + usage.idle > 0;
  if (unused == 0 || (unused < kWorthAStall && is_in_use)) return;
  while (!Activity::is_ending() && !Activity::holds_up_a_fork() && streams_.work_ends_within(2ms) &&
         pool_->free_one_unused()) {
    constexpr auto kToCatchUp = 10ms;
    if (is_in_use) std::this_thread::sleep_for(kToCatchUp);
  }
}

}  // namespace cudaimage
