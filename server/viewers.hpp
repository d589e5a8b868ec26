#pragma once

#include "server/connection.hpp"
#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

struct Login {
  std::string name, digest;

  bool is_valid_at(const Site& site) const;
};

// Counts a login that a client has tried, and waits as the brake says. False if too many are waiting.
bool may_answer(const Login& login, const Site& site, Connection& connection, Traffic& traffic);

// A client that takes a stream. It counts as one from its making to its end.
class Viewer {
 public:
  // Without a camera, it follows the events.
  Viewer(Connection& connection, std::shared_ptr<Camera> camera, Traffic& traffic);
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;
  ~Viewer();

  // Why the server cannot take it, which is counted. Empty if it can.
  std::string refusal(const Site& site) const;

  // Over HTTP. It ends when the camera, the client or its login goes.
  void watch(const Fleet& fleet, const Login& login);

 private:
  void send_frames(const Fleet& fleet, const Login& login);
  void send_events(const Fleet& fleet, const Login& login);

  Connection& connection_;
  const std::shared_ptr<Camera> camera_;
  Traffic& traffic_;
  const uint64_t number_;
};

}  // namespace cudaimage::server
