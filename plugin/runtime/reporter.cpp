#include "plugin/runtime/reporter.hpp"

#include <unistd.h>

#include <future>
#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/runtime/interruption.hpp"
#include "plugin/gst/negotiation_error.hpp"

namespace cudaimage::plugin {

using namespace std::chrono_literals;

GstFlowReturn Reporter::guard(const std::function<GstFlowReturn()>& work) noexcept {
  try {
    return work();
  } catch (const Stopped&) {
    return GST_FLOW_FLUSHING;
  } catch (const Interrupted&) {
    return GST_FLOW_FLUSHING;
  } catch (const NegotiationError& error) {
    if (is_new(error.what())) GST_ELEMENT_ERROR(element_, CORE, NEGOTIATION, ("%s", error.what()), (nullptr));
    return GST_FLOW_NOT_NEGOTIATED;
  } catch (const NoDevice& error) {
    GST_ELEMENT_ERROR(element_, RESOURCE, NOT_FOUND, ("CUDA cannot be used: %s", error.what()), (nullptr));
  } catch (const CudaError& error) {
    if (error.out_of_memory()) {
      GST_ELEMENT_ERROR(element_, RESOURCE, NO_SPACE_LEFT, ("%s", error.what()), (nullptr));
    } else {
      GST_ELEMENT_ERROR(element_, LIBRARY, FAILED, ("%s", error.what()), (nullptr));
    }
  } catch (const std::bad_alloc&) {
    GST_ELEMENT_ERROR(element_, RESOURCE, NO_SPACE_LEFT, ("operator new failed: out of host memory"),
                      (nullptr));
  } catch (const std::exception& error) {
    GST_ELEMENT_ERROR(element_, STREAM, FAILED, ("%s", error.what()), (nullptr));
  }
  return GST_FLOW_ERROR;
}

bool Reporter::succeeds(const std::function<void()>& work) noexcept {
  return GST_FLOW_OK == guard([&] {
           work();
           return GST_FLOW_OK;
         });
}

// Refused caps come again with the next buffer.
bool Reporter::is_new(const char* negotiation_error) {
  const std::lock_guard lock(mutex_);
  return std::exchange(negotiation_error_, negotiation_error) != negotiation_error;
}

void Reporter::warn(GstStreamError kind, const std::string& text) {
  constexpr uint64_t kAlwaysPosted = 10;
  const auto now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  Warnings& warnings = warnings_[kind];
  const uint64_t count = ++warnings.count;
  if (count > kAlwaysPosted && now - warnings.posted_at < 1s) return;
  const uint64_t left_out = count - 1 - std::exchange(warnings.count_when_posted, count);
  warnings.posted_at = now;
  lock.unlock();

  std::string note;
  if (count == kAlwaysPosted) note = " (further warnings of this kind come at most once a second)";
  if (count > kAlwaysPosted)
    note = " (" + std::to_string(count) + " of this kind so far, " + std::to_string(left_out) +
           " not shown since the last)";
  gst_element_message_full(element_, GST_MESSAGE_WARNING, GST_STREAM_ERROR, kind,
                           g_strdup((text + note).c_str()), nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

void Reporter::forget() {
  const std::lock_guard lock(mutex_);
  negotiation_error_.clear();
  warnings_.clear();
}

void wait_for_gst_launch() {
  if (g_strcmp0(g_get_prgname(), "gst-launch-1.0") != 0 || gettid() == getpid()) return;
  static const std::future<void> loop_runs = [] {
    auto* started = new std::promise<void>;
    std::future<void> future = started->get_future();
    g_idle_add_full(
        G_PRIORITY_HIGH,
        [](gpointer promise) -> gboolean {
          std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(promise))->set_value();
          return G_SOURCE_REMOVE;
        },
        started, nullptr);
    // The loop never comes if another element fails to start, or has ended already.
    future.wait_for(1s);
    return future;
  }();
}

}  // namespace cudaimage::plugin
