#pragma once

#include <gst/rtsp-server/rtsp-server.h>

#include "server/camera.hpp"

namespace cudaimage::server {

// A camera's frames as H.264, for all its RTSP viewers. It lives while there are any. Any thread may use it.
class Broadcast {
 public:
  static std::shared_ptr<Broadcast> of(const std::shared_ptr<Camera>& camera);

  // Why there can be none. Empty if there can.
  static std::string obstacle();

  explicit Broadcast(std::shared_ptr<Camera> camera);

  const Camera& camera() const { return *camera_; }
  GstRTSPMediaFactory* factory() const { return factory_.get(); }

  // A new viewer needs a key frame.
  void welcome_viewer();

  // Players give up on a stream that pauses, so a slow camera's frame is repeated. Call it often.
  void fill_pause();

 private:
  // The elements of the current media, which the camera's thread may use for longer than this lives.
  struct Feed {
    std::mutex mutex;
    ObjectPtr<GstElement> bin;
    GstElement *source = nullptr, *encoder = nullptr;  // the bin's
    Clock::time_point last_frame, last_key_frame;

    void push(GstSample* whole);
  };

  static GType factory_type();
  GstElement* make_bin();
  void repeat_frame();

  const std::shared_ptr<Camera> camera_;
  const ObjectPtr<GstRTSPMediaFactory> factory_;
  const std::shared_ptr<Feed> feed_ = std::make_shared<Feed>();
  const std::shared_ptr<const Camera::Tap> tap_;
};

}  // namespace cudaimage::server
