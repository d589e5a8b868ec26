#pragma once

#include <gst/base/gstbasetransform.h>

#include "plugin/base/element.hpp"
#include "plugin/gst/offered_memory.hpp"
#include "plugin/runtime/filter_runner.hpp"

namespace cudaimage::plugin {

// An element with one raw frame in and one out. Between our elements it only queues work, and waits only
// when it is too far ahead of the GPU.
class Filter : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_TRANSFORM; }
  static void init_class(GstElementClass* element_class);

 protected:
  explicit Filter(GstElement* element);

  virtual void process(const InputFrame& input, const ImageView& output, Workspace& workspace) = 0;

  // What process() costs for each sample of the input, as a Cost's work.
  virtual double effort() const = 0;

  // Runs for each buffer before its caps are settled, and may replace it.
  virtual void inspect(BufferPtr& /*input*/) {}

  // The next buffer does not follow from the last: after a flush, in a new stream, or at a discontinuity.
  virtual void start_afresh() {}

  // Whether process() would only copy this buffer.
  virtual bool changes_nothing(GstBuffer* input) const = 0;

  // Whether process() may be given the input's own pixels as its output, when nobody else can see them.
  virtual bool works_in_place() const { return false; }

  // Sees each event from upstream, and may replace it.
  virtual void receive_event(EventPtr& /*event*/) {}

  // Runs for each buffer that is about to leave. It is writable unless changes_nothing().
  virtual void finish_output(GstBuffer* /*output*/) {}

  // The caps that the other pad can have, for `caps` on the pad of `direction`. Both have no features:
  // the choice of memory is made here. By default they are the same.
  virtual CapsPtr other_caps(GstPadDirection direction, GstCaps* caps) const;

  // Fixed output caps from `candidates`, which are in order of preference and keep their features. They may
  // allow other sizes than other_caps() does. May throw NegotiationError.
  virtual CapsPtr choose_output(GstCaps* input, CapsPtr candidates);

  // Why `input` cannot be turned into anything that downstream takes.
  virtual std::string why_not_negotiated(GstCaps* input, GstCaps* downstream) const;

  // Adds to the metas that upstream may use; GstVideoMeta is there already.
  virtual void propose_metas(GstQuery* /*allocation*/) const {}

  // Carries one meta over, after process(). Metas about memory never get here.
  virtual void carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const;

  void stop() override;

  GstBaseTransform* transform() const { return GST_BASE_TRANSFORM(element()); }
  const RawFormat& input_format() const { return input_format_; }

 private:
  struct SameCaps {
    bool operator()(const CapsPtr& a, const CapsPtr& b) const {
      return gst_caps_is_strictly_equal(a.get(), b.get());
    }
  };

  GstCaps* transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const;
  GstCaps* fixate_caps(GstCaps* input, CapsPtr candidates);
  bool decide_allocation(GstQuery* query);
  bool sink_event(EventPtr event);
  bool take_caps_quickly(GstEvent* event, GstCaps* input);
  CapsPtr ask_for_candidates(GstCaps* input);
  GstFlowReturn submit(BufferPtr input, bool discont);
  BufferPtr filter_buffer(GstBuffer* input);

  // The streaming thread's.
  RawFormat input_format_;
  std::optional<Outlet> outlet_;
  OfferedMemory offered_;
  FilterRunner runner_;
  Answers<CapsPtr, CapsPtr, SameCaps> candidates_;  // for input caps without their size
  CapsPtr chosen_;                                  // while the base class is led through new caps
  std::atomic<GstCaps*> chosen_for_ = nullptr;
  unsigned allocation_generation_ = 0;
  bool failure_reported_ = false;
};

}  // namespace cudaimage::plugin
