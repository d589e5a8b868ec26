// Drives the plugin from outside, as an application does.
#pragma once

#include <gst/app/app.h>
#include <gst/video/video.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "plugin/gst/references.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/files.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

using plugin::BufferPtr;
using plugin::CapsPtr;
using SamplePtr = plugin::MiniPtr<GstSample>;
using MessagePtr = plugin::MiniPtr<GstMessage>;

inline constexpr GstClockTime kFrameTime = GST_SECOND / 25;

inline constexpr const char* kMainJob =
    "cudajpegdec name=dec ! cudamedian name=median ! cudabilateral name=bilateral"
    " ! cudadownscale name=scale factor=2 ! cudajpegenc name=enc";

// The line that the README leads with.
inline constexpr const char* kCameraLine =
    "cudajpegdec name=dec ! cudamedian name=median replace=specks"
    " ! cudabilateral name=bilateral strength=auto history=8 ! cudadownscale name=scale factor=2"
    " ! cudajpegenc name=enc";

// A launch line in READY. An appsrc named `in` is given a TIME segment, unless the line sets its format.
// Waiting for more than a minute throws.
class Pipeline {
 public:
  explicit Pipeline(const std::string& description);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  GstElement* get() const { return pipeline_.get(); }
  GstElement* element(const std::string& name) const;
  GstPad* pad(const std::string& element_name, const char* pad_name) const;
  void set(const std::string& element_name, const char* property, const std::string& value) const;

  Pipeline& play();

  // These play first. Caps that are given hold from this buffer on.
  void push(BufferPtr buffer, const std::string& caps = "", const std::string& source = "in");
  SamplePtr pull(const std::string& sink = "out");  // null at EOS or after an error

  // Ends every appsrc, waits for EOS or an error, and returns what was left in an appsink.
  std::vector<SamplePtr> finish(const std::string& sink = "out");

  // Waits for EOS or an error, and returns error().
  std::string run();

  // The text and the details of the first error; empty without one.
  std::string error() const;
  std::vector<MessagePtr> messages(GstMessageType type, const char* structure_name = nullptr) const;
  void forget_messages();  // but for errors and EOS
  uint64_t stat(const std::string& element_name, const char* counter) const;

 private:
  void end_sources();

  plugin::ObjectPtr<GstElement> pipeline_;
  bool playing_ = false;
  mutable std::mutex mutex_;
  std::condition_variable message_arrived_;
  std::vector<MessagePtr> messages_;
};

// Calls `action` with the probe's info, for as long as the pad lives.
void on_probe(GstPad* pad, GstPadProbeType type, std::function<GstPadProbeReturn(GstPadProbeInfo*)> action);

// Whether `condition` comes true within half a minute.
bool eventually(const std::function<bool()>& condition);

// 25 frames a second. `more` holds further fields, each after a comma.
std::string raw_caps(Format format, int width, int height, const std::string& more = "");

// Frame `index` of a stream, or without timestamps if that is negative. A picture brings a GstVideoMeta.
BufferPtr to_buffer(std::span<const uint8_t> bytes, int index = -1);
BufferPtr to_buffer(const Picture& picture, int index = 0);

Bytes to_bytes(const SamplePtr& sample);

// Reads the sample in GStreamer's default layout, as a sink that knows no metas does; CUDAMemory by its meta.
Picture to_picture(const SamplePtr& sample);

// A field of the sample's caps as text, or "" without it.
std::string caps_field(const SamplePtr& sample, const char* field);

// One picture through `appsrc ! elements ! appsink`. Throws on an error.
Picture filter_picture(const std::string& elements, const Picture& picture,
                       const std::string& more_caps = "");

}  // namespace cudaimage::test
