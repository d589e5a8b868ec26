#pragma once

#include <typeindex>
#include <unordered_map>

#include "kernels/runtime/scratch.hpp"

namespace cudaimage {

// A stream, and what operations keep on it between frames: scratch memory and graphs. Whatever follows from
// settings lives with them, so that any workspace serves any frame. One thread uses it at a time.
class Workspace {
 public:
  explicit Workspace(Backend backend, std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>())
      : own_stream_(std::in_place, backend, std::move(pool)), stream_(*own_stream_) {}
  explicit Workspace(Stream& borrowed) : stream_(borrowed) {}

  Stream& stream() { return stream_; }

  // This workspace's one State, made from the stream on first use.
  template <class State>
  State& state() {
    Entry& entry = states_[typeid(State)];
    if (!entry.state) entry.state = std::make_shared<State>(stream_);
    entry.used = true;
    return *static_cast<State*>(entry.state.get());
  }

  // Drops the states that were not used since the last call. No work may be queued.
  void drop_unused() {
    for (auto& [type, entry] : states_) {
      if (!std::exchange(entry.used, false)) entry.state.reset();
    }
  }

 private:
  struct Entry {
    std::shared_ptr<void> state;
    bool used = false;
  };

  std::unordered_map<std::type_index, Entry> states_;
  std::optional<Stream> own_stream_;  // goes first, and waits for the work that uses the states
  Stream& stream_;
};

}  // namespace cudaimage
