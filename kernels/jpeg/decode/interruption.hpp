#pragma once

#include <functional>
#include <stdexcept>

namespace cudaimage::jpeg {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the decoding was interrupted") {}
};

// Long work asks this every few milliseconds, from any thread.
struct Interruption {
  static constexpr int kBetweenChecks = 4096;

  std::function<bool()> is_wanted{};

  void check() const {
    if (is_wanted && is_wanted()) throw Interrupted();
  }

  // For loops over MCUs.
  void check_now_and_then(int count) const {
    if (count % kBetweenChecks == 0) check();
  }
};

}  // namespace cudaimage::jpeg
