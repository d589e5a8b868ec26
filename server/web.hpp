#pragma once

#include <deque>

#include "camera.hpp"
#include "viewers.hpp"

// Serves cameras from the default main loop:
//   /                  the page
//   /status.json       every camera's name, frame rate and problem
//   /cameras/N.jpg     the newest frame of camera N, from 0
//   /cameras/N.mjpeg   its multipart stream
class WebServer {
 public:
  WebServer(const char* address, int port);

  void add_camera(const CameraSettings& settings);
  std::string url() const;

 private:
  struct Channel {
    explicit Channel(const CameraSettings& settings);
    Viewers viewers;
    Camera camera;
  };

  void answer(SoupServerMessage* message, const std::string& path);
  std::string status_json() const;

  std::unique_ptr<SoupServer, void (*)(gpointer)> server_;
  std::deque<Channel> channels_;
};
