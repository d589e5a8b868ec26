#include "engine/runtime/shared_device.hpp"

#include <strings.h>
#include <unistd.h>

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
  return {device_attribute(cudaDevAttrMultiProcessorCount), total, usable_cores()};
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

SharedDevice::SharedDevice(const Context& context) : context_(context), scheduler_(properties_of(context)) {
  trimmer_ = std::thread([this, closing = closing_.get_future()] {
    pthread_setname_np(pthread_self(), "cudaimage-trim");
    while (closing.wait_for(1s) == std::future_status::timeout) trim();
  });
}

SharedDevice::~SharedDevice() {
  closing_.set_value();
  trimmer_.join();
  pool_->free_idle();  // a frame that is still out keeps the pool
}

PooledBuffer SharedDevice::take_for_waiting_file(size_t size) {
  std::shared_ptr<const void> place = scheduler_.place_for_waiting_file();
  return place ? pool_->take(Memory::Pinned, size, std::move(place)) : nullptr;
}

void SharedDevice::trim() try {
  const Activity activity;
  const bool is_in_use = streams_.age();
  const size_t unused = pool_->age();
  for (const auto& quarantine : quarantines_)
    if (streams_.in_use() == 0) quarantine->release(true);

  // A free waits for all the work on the GPU, and every pipeline stands still meanwhile. So a busy device
  // keeps a little for its next burst.
  constexpr size_t kWorthAStall = size_t{64} << 20;
  if (unused == 0 || (unused < kWorthAStall && is_in_use)) return;
  while (!Activity::is_ending() && !Activity::holds_up_a_fork() && streams_.work_ends_within(2ms) &&
         pool_->free_one_unused()) {
    constexpr auto kToCatchUp = 10ms;
    if (is_in_use) std::this_thread::sleep_for(kToCatchUp);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next frame meets the failure
}

}  // namespace cudaimage
