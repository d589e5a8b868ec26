#pragma once

#include <memory>
#include <new>

namespace cudaimage {

inline constexpr int kCacheLineBytes = 64;

// Host memory that starts on a cache line, and is not cleared.
template <class Value>
class AlignedArray {
 public:
  AlignedArray() = default;
  explicit AlignedArray(size_t count)
      : values_(static_cast<Value*>(operator new(count * sizeof(Value), kAlignment))), size_(count) {}

  Value* data() const { return values_.get(); }
  size_t size() const { return size_; }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLineBytes};

  struct Free {
    void operator()(Value* values) const { operator delete(values, kAlignment); }
  };

  std::unique_ptr<Value, Free> values_;
  size_t size_ = 0;
};

// The least odd count of cache lines that holds `bytes`. Rows that far apart spread over all the cache's
// sets.
constexpr int spread_pitch(int bytes) {
  return ((bytes + kCacheLineBytes - 1) / kCacheLineBytes | 1) * kCacheLineBytes;
}

}  // namespace cudaimage
