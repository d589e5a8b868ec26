#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Who reads the frames of a source pad, perhaps behind queues, tees and caps filters.
struct Consumers {
  bool ours = false;
  bool names_cuda_memory = false;  // a foreign element does
  bool takes_anything = false;     // a sink such as filesink, which would take pitched rows for plain bytes
  bool foreign = false;
  bool ours_is_next = false;  // one that goes on with a frame in the same call
};

// What is known of the elements behind a source pad. Asking them takes far longer than a small picture does,
// so their answers are kept until they say that something has changed. Any thread may use it.
class Downstream {
 public:
  // `pad` lives as long as this does.
  explicit Downstream(GstPad* pad);

  GstPad* pad() const { return pad_; }

  // Counts the changes that outdate what was decided before.
  unsigned generation() const { return generation_; }
  void forget() { ++generation_; }

  // While new input caps pass that leave the output as it is, nobody is asked about allocation. A sink would
  // answer by copying its last frame, which for CUDAMemory means an allocation and a free that stall
  // everyone.
  void set_output_stays(bool stays) { output_stays_ = stays; }
  bool output_stays() const { return output_stays_; }

  Consumers consumers();

  // Those of `candidates` that the backend can write, with the better memory for the consumers first. Throws
  // NegotiationError if there is none.
  CapsPtr order_by_memory(GstCaps* candidates, bool on_gpu);

 private:
  GstPadProbeReturn on_event(GstPad* pad, GstPadProbeInfo* info);
  GstPadProbeReturn on_query(GstPad* pad, GstPadProbeInfo* info);

  GstPad* pad_;
  std::atomic<unsigned> generation_ = 1;
  std::atomic<unsigned> allocation_asked_in_ = 0;
  std::atomic<bool> output_stays_ = false;
  std::mutex mutex_;
  Consumers consumers_;
  unsigned consumers_known_in_ = 0;
};

// Answers the query with which Downstream looks for our elements.
bool answer_device_frames_query(GstPad* pad, GstQuery* query);

// The last few results that were worked out from downstream's answers. One thread uses it at a time.
template <class Key, class Value, class Equal = std::equal_to<>>
class Answers {
 public:
  template <class Ask>
  const Value& find(Key key, const Downstream& downstream, Ask ask) {
    constexpr size_t kMostKept = 8;
    if (const unsigned now = downstream.generation(); std::exchange(generation_, now) != now) kept_.clear();
    const auto known =
        std::ranges::find_if(kept_, [&](const auto& entry) { return Equal()(entry.first, key); });
    if (known != kept_.end()) return known->second;
    Value value = ask(key);
    if (kept_.size() == kMostKept) kept_.pop_back();
    return kept_.emplace_front(std::move(key), std::move(value)).second;
  }

 private:
  unsigned generation_ = 0;
  std::list<std::pair<Key, Value>> kept_;
};

}  // namespace cudaimage::plugin
