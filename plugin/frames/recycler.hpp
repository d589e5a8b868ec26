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

  // The item that has been idle the longest; a new one if there is none, or only one and `busy` says it is.
  std::shared_ptr<Item> take(const std::function<bool(Item&)>& busy = {}) {
    std::shared_ptr<Item> item;
    std::unique_lock lock(shelf_->mutex);
    std::deque<std::shared_ptr<Item>>& idle = shelf_->idle;
    if (idle.size() > 1 || (idle.size() == 1 && !(busy && busy(*idle.front())))) {
      item = std::move(idle.front());
      idle.pop_front();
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

 private:
  struct Shelf {
    std::mutex mutex;
    std::deque<std::shared_ptr<Item>> idle;
    std::atomic<size_t> in_use = 0;
    size_t capacity = 0;
  };

  Make make_;
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace cudaimage::plugin
