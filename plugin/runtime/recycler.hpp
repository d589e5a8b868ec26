#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace cudaimage::plugin {

// Keeps the items that their last user lets go of, on whichever thread, for the next frames.
// Recycling happens here and not in a GstBufferPool, since a tee drops pools.
template <class Item>
class Recycler {
 public:
  using Make = std::function<std::shared_ptr<Item>(size_t items_in_use)>;

  Recycler(size_t item_bytes, Make make) : make_(std::move(make)) {
    constexpr size_t kIdleBytes = size_t{256} << 20;  // a burst is not kept for ever
    constexpr size_t kIdleItems = 4;
    shelf_->capacity = std::max(kIdleItems, kIdleBytes / item_bytes);
  }

  // The item that was used last, which is the likeliest to be in a cache; a new one if there is none.
  std::shared_ptr<Item> take() {
    std::unique_lock lock(shelf_->mutex);
    return lend(lock, shelf_->idle.end() - (shelf_->idle.empty() ? 0 : 1));
  }

  // For items that may still be `busy`: the one that has been idle the longest; a new one if there is none,
  // or only one that is busy.
  std::shared_ptr<Item> take_oldest(const std::function<bool(Item&)>& busy) {
    std::unique_lock lock(shelf_->mutex);
    Items& idle = shelf_->idle;
    return lend(lock, idle.size() == 1 && busy(*idle.front()) ? idle.end() : idle.begin());
  }

 private:
  using Items = std::deque<std::shared_ptr<Item>>;

  std::shared_ptr<Item> lend(std::unique_lock<std::mutex>& lock, const typename Items::iterator& chosen) {
    std::shared_ptr<Item> item;
    if (chosen != shelf_->idle.end()) {
      item = std::move(*chosen);
      shelf_->idle.erase(chosen);
    }
    const size_t in_use = shelf_->in_use;
    lock.unlock();
    if (!item) item = make_(in_use);
    ++shelf_->in_use;
    return {item.get(), [item, weak_shelf = std::weak_ptr(shelf_)](Item*) {
              const std::shared_ptr<Shelf> shelf = weak_shelf.lock();
              if (!shelf) return;
              const std::lock_guard shelf_lock(shelf->mutex);
              --shelf->in_use;
              if (shelf->idle.size() < shelf->capacity) shelf->idle.push_back(item);
            }};
  }

  struct Shelf {
    std::mutex mutex;
    Items idle;
    std::atomic<size_t> in_use = 0;
    size_t capacity = 0;
  };

  Make make_;
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace cudaimage::plugin
