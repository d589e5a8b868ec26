#pragma once

#include "server/camera.hpp"

namespace cudaimage::server {

// The camera's newest frame as a JPEG file that fits into a box, whatever size it is served at. Throws
// std::runtime_error with a text for viewers.
std::string take_snapshot(Camera& camera, int width, int height);

}  // namespace cudaimage::server
