// Points in a stream's work, and how the host waits for them.
#pragma once

#include <chrono>

#include "kernels/runtime/context.hpp"

namespace cudaimage {

enum class Waiting {
  Eager,   // spins at first, for a thread on which a whole job's rate depends
  Prompt,  // takes a short nap first, which is enough for a camera's frame
  Thrifty,
};

// The backoff between looks at the GPU. They are naps, which grow with the time waited. An event that sleeps
// would cost more: it wakes the caller through an interrupt and a thread of the driver's.
class Backoff {
 public:
  explicit Backoff(Waiting waiting) : waiting_(waiting) {}
  void pause();

 private:
  Waiting waiting_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class Timeline;

// The end of the work that a stream had been given at some time. The default has been reached.
//
// A fence costs no driver call until somebody asks about it, and none then if the host has waited for later
// work. Any thread may use it, with or without the context, and also after its stream has gone.
class Fence {
 public:
  Fence() = default;
  explicit Fence(std::shared_ptr<Timeline> timeline);
  static Fence after(const Context& context, cudaStream_t foreign_stream);  // it is recorded

  // Without this, the fence slides to the end of what the stream has when it is first asked about.
  void record() const;
  // Starts the launches that its stream has deferred.
  void submit() const;

  bool known_reached() const;
  bool reached() const;
  void wait(Waiting waiting) const;
  void hold_back(cudaStream_t stream) const;  // later work in `stream` starts after this point

 private:
  friend class Stream;

  template <class Ask>
  bool ask_event(const Ask& ask) const;

  std::shared_ptr<Timeline> timeline_;
  uint64_t number_ = 0;
};

}  // namespace cudaimage
