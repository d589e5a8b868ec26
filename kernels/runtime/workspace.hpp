#pragma once

#include <memory>
#include <type_traits>
#include <typeindex>
#include <unordered_map>

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// The caller's stream, and what operations keep between frames on it: scratch memory, tables, graphs.
// One thread uses it at a time.
class Workspace {
 public:
  explicit Workspace(Backend backend) : stream_(backend) {}

  Stream& stream() { return stream_; }

  // This workspace's one State, made on first use, from the stream if it takes one.
  template <class State>
  State& state() {
    std::shared_ptr<void>& entry = states_[typeid(State)];
    if (!entry) {
      if constexpr (std::is_constructible_v<State, Stream&>) {
        entry = std::make_shared<State>(stream_);
      } else {
        entry = std::make_shared<State>();
      }
    }
    return *static_cast<State*>(entry.get());
  }

 private:
  Stream stream_;
  std::unordered_map<std::type_index, std::shared_ptr<void>> states_;
};

}  // namespace cudaimage
