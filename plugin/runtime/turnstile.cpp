#include "plugin/runtime/turnstile.hpp"

namespace cudaimage::plugin {

Turnstile::Turn Turnstile::enter() {
  std::unique_lock lock(mutex_);
  const auto visitor = waiting_.emplace(waiting_.end());
  for (admit(); !visitor->is_inside; admit()) {
    if (visitor == waiting_.begin()) {
      visitor->called.wait_until(lock, next_opening());
    } else {
      visitor->called.wait(lock);
    }
  }
  return {this, Leave{visitor}};
}

bool Turnstile::has_queue() {
  const std::lock_guard lock(mutex_);
  return !waiting_.empty();
}

void Turnstile::leave(Visitors::iterator visitor) {
  const std::lock_guard lock(mutex_);
  inside_.erase(visitor);
  admit();
}

Turnstile::Clock::time_point Turnstile::next_opening() const {
  if (inside_.size() < turns_) return {};
  return std::prev(inside_.end(), static_cast<ptrdiff_t>(turns_))->since + longest_turn_;
}

// Whoever is then first in the queue is woken too, to watch the time.
void Turnstile::admit() {
  const Clock::time_point now = Clock::now();
  while (!waiting_.empty() && next_opening() <= now) {
    Visitor& visitor = waiting_.front();
    visitor.is_inside = true;
    visitor.since = now;
    visitor.called.notify_one();
    inside_.splice(inside_.end(), waiting_, waiting_.begin());
    if (!waiting_.empty()) waiting_.front().called.notify_one();
  }
}

}  // namespace cudaimage::plugin
