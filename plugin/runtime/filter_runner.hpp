#pragma once

#include <deque>

#include <functional>

#include "plugin/runtime/input_frame.hpp"
#include "plugin/runtime/outlet.hpp"

namespace cudaimage::plugin {

// Takes a filter's frames through their streams. One thread uses it.
class FilterRunner {
 public:
  struct Input {
    GstBuffer* buffer;
    const RawFormat& format;
    double effort;          // for each sample
    bool in_place = false;  // the output may be the input's pixels
  };

  // Queues the work, with the context current. Returns whether it has read a further frame that is borrowed.
  using Work = std::function<bool(const InputFrame& input, const ImageView& output, StreamLease& lease)>;

  // Waits for the frame only if its consumer is not one of ours, or its input must go back to a foreign pool.
  BufferPtr run(const Input& input, const Outlet& outlet, Waiting waiting, const Work& work);

  // Waits for the work that nobody has taken over.
  void stop() { unfinished_.clear(); }

 private:
  void wait_for_room(size_t depth, Waiting waiting);

  std::deque<std::shared_ptr<PendingWork>> unfinished_;
};

}  // namespace cudaimage::plugin
