#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// The element has been stopped from within its own work, as by a probe. That is no error.
class Stopped : public std::exception {};

// An element's errors and warnings, on their way to the bus. Any thread may use it.
class Reporter {
 public:
  explicit Reporter(GstElement* element) : element_(element) {}

  // Turns an exception from `work` into an element error: none may cross a GStreamer callback.
  GstFlowReturn guard(const std::function<GstFlowReturn()>& work) noexcept;
  bool succeeds(const std::function<void()>& work) noexcept;

  // Posts the first few warnings of a kind, then at most one a second, with a count.
  void warn(GstStreamError kind, const std::string& text);

  // For a new start.
  void forget();

 private:
  struct Warnings {
    uint64_t count = 0, count_when_posted = 0;
    std::chrono::steady_clock::time_point posted_at;
  };

  bool is_new(const char* negotiation_error);

  GstElement* element_;
  std::mutex mutex_;
  std::string negotiation_error_;  // the last one posted
  std::map<GstStreamError, Warnings> warnings_;
};

// Call before an error is posted. gst-launch-1.0 hangs on one that comes before its main loop runs, and
// refusing a small file is quicker than that. In any other program this does nothing.
void wait_for_gst_launch();

}  // namespace cudaimage::plugin
