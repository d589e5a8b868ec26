#pragma once

#include "server/connection.hpp"
#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

// Answers one client until it has gone, or is to be sent away:
//   /                                          the page
//   /status.json, /metrics, /healthz           see reports.hpp
//   /events                                    motion, as it starts and ends
//   /cameras/N.jpg, /cameras/by-name/ID.jpg    a camera's newest frame
//   the same with .mjpeg                       its multipart stream
void serve_client(Connection& connection, const Fleet& fleet, Traffic& traffic);

}  // namespace cudaimage::server
