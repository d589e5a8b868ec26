#pragma once

#include "kernels/runtime/interruption.hpp"
#include "plugin/gst/guarded.hpp"
#include "plugin/gst/negotiation_error.hpp"
#include "plugin/gst/object.hpp"
#include "plugin/runtime/outlet.hpp"
#include "plugin/runtime/reporter.hpp"

namespace cudaimage::plugin {

// What all our elements share: the choice of device, `stats`, and what they know of their neighbours.
class Element : public Object {
 public:
  static void init_class(GstElementClass* element_class);

  // Both are replaced on the way to PAUSED, before start().
  DevicePtr device() const { return device_.get(); }
  std::shared_ptr<Stats> stats() const { return stats_.get(); }

  // False once the element is known to work on the CPU.
  bool may_use_cuda() const { return !on_cpu_; }

  Reporter& reporter() { return reporter_; }
  Downstream& downstream() { return downstream_; }
  Outlet open_outlet(GstCaps* caps);

  // While the result lives, a stop or a flush ends the work of the calling thread.
  Interruption interruptible() {
    return Interruption([this] { return is_interrupted(); });
  }

 protected:
  explicit Element(GstElement* element);

  // start() runs before the pads are activated. stopping() runs before they are deactivated, and stop()
  // after.
  virtual void start() {}
  virtual void stopping() {}
  virtual void stop() {}
  // Any thread may ask.
  virtual bool is_interrupted() { return stopped_ || GST_PAD_IS_FLUSHING(downstream_.pad()); }
  // Runs before and after the source pad is unlinked, on the thread that does it.
  virtual void unlinking(bool /*begins*/) {}
  virtual GstStateChangeReturn change_base_state(GstStateChange transition) {
    return base_class<GstElementClass>().change_state(element(), transition);
  }
  virtual void add_stats(GstStructure* /*structure*/, const Stats& /*stats*/) const {}

  // The sink pads that exist when the base class is constructed are watched already.
  void watch_sink_pad(GstPad* pad);

  // These are for the streaming thread.
  bool is_live();
  Waiting waiting() { return is_live() ? Waiting::Prompt : Waiting::Eager; }
  void follow_control_sources(const GstSegment& segment, GstClockTime timestamp);

 private:
  struct DeviceSettings {
    BackendChoice backend = backend_in_environment().value_or(BackendChoice::Auto);
    int device_id = -1;
  };

  GstStateChangeReturn change_state(GstStateChange transition);
  void open_device();
  void warn_of_unknown_backend();
  void warn_of_cpu_fallback(const char* cause);
  GstFlowReturn answer_event(GstPad* pad, GstEvent* event);
  GstPadProbeReturn answer_query(GstPad* pad, GstPadProbeInfo* info);
  GstPadProbeReturn watch_output(GstPad* pad, GstPadProbeInfo* info);
  GstStructure* stats_structure() const;

  Reporter reporter_;
  Downstream downstream_;
  Guarded<DeviceSettings> device_settings_;
  Guarded<DevicePtr> device_;
  Guarded<std::shared_ptr<Stats>> stats_;
  std::atomic<bool> on_cpu_ = false, stopped_ = true;
  std::atomic<const char*> backend_name_ = "none";

  enum class Liveness { Unknown, Live, NotLive };
  std::atomic<Liveness> liveness_ = Liveness::Unknown;
};

}  // namespace cudaimage::plugin
