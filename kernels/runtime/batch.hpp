#pragma once

#include <deque>

#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// Lets pictures share launches, whatever the operation. Call it for each with the workspace that select()
// gives, and then submit(). One picture alone keeps the workspace's own memory and graphs.
class Batch {
 public:
  Batch(Workspace& workspace, size_t count) : whole_(workspace) {
    if (count == 1) return;
    while (parts_.size() < count) parts_.emplace_back(stream());
    submit();
    if (stream().on_gpu()) stream().arena_.emplace();
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() { stream().arena_.reset(); }

  Stream& stream() { return whole_.stream(); }

  // Later launches depend on those of this picture only, and on what was submitted.
  Workspace& select(size_t index) {
    if (parts_.empty()) return whole_;
    stream().begin_chain();
    return parts_[index];
  }

  void submit() { stream().submit_deferred(); }

 private:
  Workspace& whole_;
  std::deque<Workspace> parts_;
};

}  // namespace cudaimage
