#pragma once

#include <gio/gio.h>
#include <gst/rtsp/gstrtspmessage.h>

#include <atomic>

#include "server/common.hpp"
#include "server/settings.hpp"

namespace cudaimage::server {

// Sets up an rtspsrc for a camera's video, and explains its failures.
class RtspSource {
 public:
  // The element's pipeline must stop before this goes.
  RtspSource(GstElement* element, const Source& source);

  // For an error message of the pipeline.
  [[noreturn]] void fail(GstMessage* message, const GError* error) const;

 private:
  bool select(GstCaps* stream);
  void count_request(GstRTSPMessage* request);
  void offer_login(bool offers) const;
  std::string unknown_scheme() const;

  GstElement* element_;
  const Source& source_;
  ObjectPtr<GTlsDatabase> authorities_;
  std::atomic<bool> saw_other_codec_ = false, saw_video_ = false;
  GstRTSPMethod last_method_ = GST_RTSP_INVALID;
};

}  // namespace cudaimage::server
