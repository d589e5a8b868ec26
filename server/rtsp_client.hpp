#pragma once

#include "server/connection.hpp"
#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

// Lets one client play a camera at /NAME, until it has gone or is to be sent away.
void serve_rtsp_client(Connection& connection, const Fleet& fleet, Traffic& traffic);

}  // namespace cudaimage::server
