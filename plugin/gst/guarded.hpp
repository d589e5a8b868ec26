#pragma once

#include <mutex>
#include <utility>

namespace cudaimage::plugin {

// A value that one thread changes while others take copies.
template <class Value>
class Guarded {
 public:
  Value get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

  void set(Value value) {
    const std::lock_guard lock(mutex_);
    std::swap(value_, value);
  }

  template <class Member>
  void set(Member Value::*member, Member value) {
    const std::lock_guard lock(mutex_);
    value_.*member = std::move(value);
  }

 private:
  mutable std::mutex mutex_;
  Value value_{};
};

}  // namespace cudaimage::plugin
