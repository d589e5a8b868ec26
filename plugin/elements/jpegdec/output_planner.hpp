#pragma once

#include "plugin/base/element.hpp"
#include "plugin/elements/jpegdec/output_caps.hpp"

namespace cudaimage::plugin {

struct OutputPlan {
  FrameShape shape;
  CapsPtr input_caps;  // may be null
  CapsPtr caps;
  Outlet outlet;
  unsigned generation;  // of what was known of downstream
};

// Chooses the caps of decoded frames. Any thread may use it.
class OutputPlanner {
 public:
  explicit OutputPlanner(Element& decoder) : decoder_(decoder) {}

  // Throws NegotiationError.
  std::shared_ptr<const OutputPlan> plan_for(const FrameShape& shape, GstCaps* input_caps);

  void forget();

 private:
  // All that downstream's answer depends on, but for the size.
  struct Kind {
    FrameShape shape;
    CapsPtr container;

    bool operator==(const Kind& other) const {
      return shape == other.shape && gst_caps_is_strictly_equal(container.get(), other.container.get());
    }
  };

  CapsPtr choose(const FrameShape& shape, GstCaps* input_caps);
  CapsPtr choose_as_it_is(const FrameShape& shape, GstCaps* input_caps);

  Element& decoder_;
  std::recursive_mutex mutex_;  // a probe may stop the decoder during a query
  Answers<Kind, CapsPtr> candidates_;
  CapsPtr container_, container_for_;
  std::shared_ptr<const OutputPlan> last_;
};

}  // namespace cudaimage::plugin
