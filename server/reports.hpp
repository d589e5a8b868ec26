// What the server says about itself. No report holds a source, since a URL may hold a password.
#pragma once

#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

inline constexpr std::string_view kNamedCameras = "cameras/by-name/";

// As in cameras/by-name/Front%20door, to which .jpg or .mjpeg is added.
std::string path_of(const std::string& camera_id);

std::string status_json(const Site& site);

// In Prometheus's text format.
std::string metrics_text(const Fleet& fleet, const Traffic& traffic);

// Cameras that are away leave the server healthy, since a restart would not bring them back. It may mend
// CUDA.
bool is_healthy(const Site& site);

}  // namespace cudaimage::server
