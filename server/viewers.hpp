#pragma once

#include <libsoup/soup.h>

#include <map>

#include "camera.hpp"

// The multipart streams of one camera. A viewer is sent the newest frame once it has taken the one before,
// so a slow one skips frames, and holds one at most. Use it on the main loop's thread only.
class Viewers {
 public:
  Viewers() = default;
  Viewers(const Viewers&) = delete;
  Viewers& operator=(const Viewers&) = delete;
  ~Viewers();

  void add(SoupServerMessage* message);

  // A state without a frame ends the streams.
  void show(const CameraState& state);

 private:
  struct Progress {
    uint64_t frames_seen = 0;
    bool writing = false;
  };

  void feed(SoupServerMessage* message, Progress& progress) const;

  CameraState newest_;
  std::map<SoupServerMessage*, Progress> streams_;
};
