// Lets a stop end long work on the host.
#pragma once

#include <functional>
#include <stdexcept>
#include <utility>

namespace cudaimage {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the work was interrupted") {}
};

// While it lives, the operations that its thread calls ask `is_wanted` every few milliseconds, also from the
// threads that help them, and throw Interrupted if it says so.
class Interruption {
 public:
  static constexpr int kBetweenChecks = 4096;

  explicit Interruption(std::function<bool()> is_wanted)
      : is_wanted_(std::move(is_wanted)), outer_(std::exchange(current_, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { current_ = outer_; }

  // This thread's, or null.
  static const Interruption* current() { return current_; }
  static bool is_wanted(const Interruption* scope = current()) { return scope && scope->is_wanted_(); }

  static void check() {
    if (is_wanted()) throw Interrupted();
  }

  // For loops over MCUs.
  static void check_now_and_then(int count) {
    if (count % kBetweenChecks == 0) check();
  }

 private:
  static inline thread_local const Interruption* current_ = nullptr;

  std::function<bool()> is_wanted_;
  const Interruption* outer_;
};

}  // namespace cudaimage
