#pragma once

#include <gst/gst.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

struct CameraSettings {
  std::string name;
  std::string source;  // an http:// or https:// URL, a V4L2 device or a file
  int size = 640;      // of the longer side
  int quality = 80;
  int gpu = 0;
  std::chrono::duration<double> timeout{5};
};

// One connection to a camera: JPEG in; denoised, scaled JPEG out. Every failure is a std::runtime_error.
class Pipeline {
 public:
  explicit Pipeline(const CameraSettings& settings);

  // Waits up to a tenth of a second. A file starts again when it ends.
  std::optional<std::string> next_frame();

  // "cuda" or "cpu".
  std::string backend() const;

  // Null on the CPU backend.
  std::shared_ptr<GstContext> cuda_context() const;

 private:
  struct Stop {
    void operator()(GstElement* pipeline) const;
  };

  GstElement* element(const char* name) const;
  bool read_bus(GstClockTime wait) const;  // true at the end of the stream; throws an error
  bool rewind() const;

  bool live_;
  std::unique_ptr<GstElement, Stop> pipeline_;
};
