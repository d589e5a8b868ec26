#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "server/counters.hpp"
#include "server/login_brake.hpp"

namespace cudaimage::server {

// Of the whole server.
struct Traffic {
  Counter connections, viewers;
  Counter refused_viewers, refused_logins, refused_hosts, timeouts;
  LoginBrake login_brake;
};

// A connection takes two files. Viewers and other clients each get a quarter of them at most, since GLib
// aborts when a camera finds none.
inline uint64_t within_file_limit(uint64_t connections) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<uint64_t>(connections, limit.rlim_cur / 8);
}

}  // namespace cudaimage::server
