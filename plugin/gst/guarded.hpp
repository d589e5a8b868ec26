#pragma once

#include <atomic>
#include <mutex>
#include <optional>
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
    ++changes_;
  }

  template <class Member>
  void set(Member Value::*member, Member value) {
    const std::lock_guard lock(mutex_);
    value_.*member = std::move(value);
    ++changes_;
  }

  uint64_t changes() const { return changes_; }

 private:
  mutable std::mutex mutex_;
  Value value_{};
  std::atomic<uint64_t> changes_ = 0;
};

// What one thread has parsed of guarded texts. It is parsed again after each change.
template <class Result>
class Parsed {
 public:
  // Throws for as long as `parse` does.
  template <class Texts, class Parse>
  Result& of(const Guarded<Texts>& texts, const Parse& parse) {
    if (const uint64_t changes = texts.changes(); std::exchange(changes_, changes) != changes)
      result_.reset();
    return result_ ? *result_ : result_.emplace(parse(texts.get()));
  }

 private:
  uint64_t changes_ = 0;
  std::optional<Result> result_;
};

}  // namespace cudaimage::plugin
