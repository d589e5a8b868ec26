#pragma once

#include "server/connection.hpp"
#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

struct Login {
  std::string name, digest;

  bool is_valid_at(const Site& site) const;
};

// A client that watches a multipart stream. It counts as one from its making to its end.
class Viewer {
 public:
  Viewer(Connection& connection, std::shared_ptr<Camera> camera, Traffic& traffic);
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;
  ~Viewer();

  // How many viewers the server has with this one.
  uint64_t number() const { return number_; }

  // Sends the newest frame once the client has taken the one before, so a slow one skips frames and holds one
  // at most. It ends when the camera, the client or its login goes.
  void watch(const Fleet& fleet, const Login& login);

 private:
  Connection& connection_;
  const std::shared_ptr<Camera> camera_;
  Traffic& traffic_;
  const uint64_t number_;
};

}  // namespace cudaimage::server
