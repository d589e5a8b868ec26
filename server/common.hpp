// What every part of the server uses: ownership, time, the log and threads.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "plugin/gst/references.hpp"

namespace cudaimage::server {

using plugin::ObjectPtr;
using plugin::take_string;

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline Clock::duration ticks(double seconds) { return std::chrono::ceil<Clock::duration>(Seconds(seconds)); }

// With a decimal point in any locale, and without needless digits.
inline std::string number_text(double number) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_ascii_formatd(text, sizeof text, "%.15g", number);
}

inline std::string lower_case(const std::string& text) {
  return take_string(g_ascii_strdown(text.c_str(), -1));
}

inline std::string valid_utf8(const std::string& text) {
  return take_string(g_utf8_make_valid(text.c_str(), -1));
}

// One line, whatever a name in it holds.
inline void log_line(const std::string& text) {
  std::string line = valid_utf8(text);
  std::ranges::replace_if(
      line, [](char letter) { return g_ascii_iscntrl(letter); }, ' ');
  g_printerr("%s\n", line.c_str());
}

// Threads that nobody joins, so that a source or a client that hangs holds up no reload and no exit.
class Threads {
 public:
  // False if the system has none to give.
  template <class Work>
  bool start(const char* name, Work work) {
    const std::lock_guard lock(mutex_);
    try {
      std::thread([this, name, work = std::move(work)] {
        pthread_setname_np(pthread_self(), name);
        work();
        const std::lock_guard ending(mutex_);
        if (--running_ == 0) all_ended_.notify_all();
      }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++running_;
    return true;
  }

  bool all_end_within(Clock::duration time) {
    std::unique_lock lock(mutex_);
    return all_ended_.wait_for(lock, time, [this] { return running_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable all_ended_;
  int running_ = 0;
};

}  // namespace cudaimage::server
