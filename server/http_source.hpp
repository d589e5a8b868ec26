#pragma once

#include <gst/app/gstappsrc.h>
#include <libsoup/soup.h>

#include "server/common.hpp"
#include "server/settings.hpp"

namespace cudaimage::server {

// Feeds an appsrc with a camera's multipart stream, or with its snapshots as the parts of one.
// souphttpsrc cannot ask again, hands each read between two threads, and hides why a connection failed.
class HttpSource {
 public:
  // Failures are errors of `element`. Its pipeline must stop before this goes.
  HttpSource(GstElement* element, const CameraSettings& settings, GTlsDatabase* authorities);

  // Ends the wait of the streaming thread, for good.
  void interrupt();

  // The streaming thread brings each frame that leaves the demuxer, which neither limits its size nor
  // gives every frame a time.
  void finish_frame(GstBuffer* frame);

 private:
  using Bytes = std::unique_ptr<GBytes, void (*)(GBytes*)>;

  void feed();
  void feed_snapshot(Bytes first);
  void request();
  Bytes read();
  void push(GBytes* bytes, Clock::time_point time);

  GstElement* element_;
  const Source& source_;
  const Clock::duration snapshot_period_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point request_due_ = start_;
  Clock::time_point last_push_;
  size_t unframed_bytes_ = 0;
  const ObjectPtr<GCancellable> cancellable_{g_cancellable_new()};
  const ObjectPtr<SoupSession> session_;
  ObjectPtr<GInputStream> body_;
};

// What a status of HTTP or RTSP means for a camera.
std::string describe_refusal(unsigned status);

}  // namespace cudaimage::server
