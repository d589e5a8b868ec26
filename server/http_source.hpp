#pragma once

#include <gst/app/gstappsrc.h>

#include <optional>

#include "kernels/jpeg/syntax/cutter.hpp"
#include "plugin/gst/guarded.hpp"
#include "server/http_request.hpp"

namespace cudaimage::server {

// Feeds an appsrc with the pictures in a camera's answers, a frame to a buffer. It reads no boundaries, nor
// the types and lengths of parts, which cameras get wrong. An answer with one picture is a snapshot, and the
// next is asked for.
class HttpSource {
 public:
  // A failure is an error of `element`. Its pipeline must stop before this goes.
  HttpSource(GstElement* element, const CameraSettings& settings);

  // Ends the wait of the streaming thread, for good.
  void interrupt() { request_.interrupt(); }

  // Throws why no frame has come since the last, if that is known.
  void throw_problem() const;

 private:
  void feed();
  void advance();
  void take(std::span<const uint8_t> bytes);
  void push(std::vector<jpeg::Cutter::Picture> pictures);

  GstElement* element_;
  const Clock::duration snapshot_period_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point request_due_ = start_;
  HttpRequest request_;
  std::optional<jpeg::Cutter> cutter_;
  size_t unframed_bytes_ = 0;
  uint64_t pushed_ = 0, pushed_before_answer_ = 0;
  bool sends_snapshots_ = false, has_ended_ = false;
  plugin::Guarded<std::exception_ptr> problem_;
};

}  // namespace cudaimage::server
