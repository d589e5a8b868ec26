#pragma once

#include <gst/base/gstbasetransform.h>

#include "plugin/base/element.hpp"
#include "plugin/runtime/input_frame.hpp"
#include "plugin/runtime/outlet.hpp"

namespace cudaimage::plugin {

// An element with one raw frame in and one out. Between our elements it only queues work, and never waits.
class Filter : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_TRANSFORM; }
  static void init_class(GstElementClass* element_class);

 protected:
  explicit Filter(GstElement* element);

  virtual void process(const InputFrame& input, const ImageView& output, Workspace& workspace) = 0;

  // Whether process() would only copy this buffer.
  virtual bool changes_nothing(GstBuffer* input) const = 0;

  // The caps that the other pad can have, for `caps` on the pad of `direction`. Both have no features:
  // the choice of memory is made here. By default they are the same.
  virtual CapsPtr other_caps(GstPadDirection direction, GstCaps* caps) const;

  // Fixed output caps from `candidates`, which are in order of preference and keep their features. May throw
  // NegotiationError.
  virtual CapsPtr choose_output(GstCaps* input, CapsPtr candidates);

  // Why `input` cannot be turned into anything that downstream takes.
  virtual std::string why_not_negotiated(GstCaps* input, GstCaps* downstream) const;

  // Adds to the metas that upstream may use; GstVideoMeta is there already.
  virtual void propose_metas(GstQuery* /*allocation*/) const {}

  // Carries one meta over, after process(). Metas about memory never get here.
  virtual void carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const;

  void start() override;
  void stop() override;

  GstBaseTransform* transform() const { return GST_BASE_TRANSFORM(element()); }
  const RawFormat& input_format() const { return input_format_; }

 private:
  GstCaps* transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const;
  GstCaps* fixate_caps(GstCaps* input, CapsPtr candidates);
  bool decide_allocation(GstQuery* query);
  bool sink_event(GstEvent* event);
  BufferPtr filter_buffer(GstBuffer* input);

  std::shared_ptr<Lane> lane_;
  RawFormat input_format_;
  std::shared_ptr<Outlet> outlet_;
  bool failure_reported_ = false;
};

}  // namespace cudaimage::plugin
