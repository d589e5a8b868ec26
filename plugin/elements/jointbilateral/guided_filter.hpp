#pragma once

#include <vector>

#include "plugin/base/element.hpp"
#include "plugin/elements/jointbilateral/guide_selector.hpp"
#include "plugin/gst/offered_memory.hpp"
#include "plugin/runtime/filter_runner.hpp"

namespace cudaimage::plugin {

// An element that filters the maps on `sink` with the pictures on `guide`. Caps, segments, timestamps and
// events come from the map, as if it went through a plain filter.
class GuidedFilter : public Element {
 public:
  static GType parent_type() { return GST_TYPE_AGGREGATOR; }
  static void init_class(GstElementClass* element_class, const CapsPtr& map_caps, const CapsPtr& guide_caps);

 protected:
  explicit GuidedFilter(GstElement* element);

  virtual void process(const ImageView& map, const ImageView& guide, const ImageView& output, bool interlaced,
                       Workspace& workspace) = 0;

  // What process() costs for each sample of the map, in a Backlog's units.
  virtual double effort() const = 0;

  void stop() override;

 private:
  struct Qos {
    bool enabled = false;
    std::optional<GstClockTimeDiff> earliest;  // frames that start before this running time are too late
  };

  GstAggregator* aggregator() const { return GST_AGGREGATOR(element()); }
  GstAggregatorClass& base() const { return base_class<GstAggregatorClass>(); }

  // guided_filter.cpp: frames
  GstClockTime next_deadline();
  GstFlowReturn aggregate(bool timeout);
  GstFlowReturn put_out(const TimedFrame& map, const TimedFrame& guide);
  bool skip_if_late(const TimedFrame& map);
  BufferPtr filter(const TimedFrame& map, const TimedFrame& guide);
  void release_guides();
  void negotiate();

  // guided_filter_pads.cpp: events and queries
  static void init_pad_functions(GstAggregatorClass& aggregator_class);
  bool sink_event(GstAggregatorPad* pad, GstEvent* event);
  void stop_waiting_for_guide();
  void forward(GstEvent* event);
  void push_held_events();
  bool src_event(GstEvent* event);
  bool sink_query(GstAggregatorPad* pad, GstQuery* query);
  bool src_query(GstQuery* query);
  bool can_seek() const;
  bool seek(EventPtr event);
  void release_lap(guint32 seek, gint64 position);

  Inlet map_inlet_, guide_inlet_;
  GuideSelector guides_{guide_inlet_};
  Guarded<Qos> qos_;
  std::atomic<bool> holds_lap_ = false;

  // These belong to the output thread.
  std::optional<Outlet> outlet_;
  OfferedMemory offered_;
  FilterRunner runner_;
  std::optional<InputFrame> guide_frame_;  // stays open, so that a guide is uploaded once for all its maps
  std::vector<EventPtr> held_events_;      // until the caps before them are out
  bool must_negotiate_ = true;
  bool segment_is_out_ = false;
  bool deadline_is_for_map_ = false;
  bool skipped_a_frame_ = false;
};

}  // namespace cudaimage::plugin
