#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

namespace cudaimage::plugin {

// Lets a few threads at a time bring a new frame to a device, in the order of their coming. After a stall,
// hundreds of cameras would else crowd the driver and take new memory, and so keep each other from catching
// up.
class Turnstile {
  using Clock = std::chrono::steady_clock;
  struct Visitor {
    std::condition_variable called;
    bool is_inside = false;
    Clock::time_point since;
  };
  using Visitors = std::list<Visitor>;

  struct Leave {
    Visitors::iterator visitor;
    void operator()(Turnstile* turnstile) const { turnstile->leave(visitor); }
  };

 public:
  using Turn = std::unique_ptr<Turnstile, Leave>;

  // A turn counts for no longer than `longest_turn`, so that slow frames keep nobody out.
  Turnstile(size_t turns, Clock::duration longest_turn) : turns_(turns), longest_turn_(longest_turn) {}

  Turn enter();
  bool has_queue();

 private:
  void leave(Visitors::iterator visitor);
  Clock::time_point next_opening() const;
  void admit();

  const size_t turns_;
  const Clock::duration longest_turn_;
  std::mutex mutex_;
  Visitors waiting_, inside_;  // the oldest first
};

}  // namespace cudaimage::plugin
