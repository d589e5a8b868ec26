#pragma once

#include <list>

#include "server/connection.hpp"
#include "server/fleet.hpp"
#include "server/traffic.hpp"

namespace cudaimage::server {

// Gives each client a thread, and holds all to the limits on time and number. libsoup's own listener has no
// such limits, stops for good when one accept fails, and in version 3.2 keeps the connections that idle
// clients close.
class Listener {
 public:
  struct Protocol {
    void (*serve)(Connection&, const Fleet&, Traffic&);
    uint64_t most_clients;  // besides the viewers of streams
  };

  // Throws std::runtime_error.
  Listener(const std::string& address, int port, Protocol protocol, const Fleet& fleet, Traffic& traffic,
           Threads& threads);

  const std::string& address_and_port() const { return address_and_port_; }

  // Until stop(), on a thread of its own. Then it interrupts every client.
  void run();
  void stop() { g_cancellable_cancel(stop_.get()); }

 private:
  void interrupt_late_clients(Clock::time_point now);
  bool make_room();
  bool accept();

  const Protocol protocol_;
  const Fleet& fleet_;
  Traffic& traffic_;
  Threads& threads_;
  ObjectPtr<GSocket> socket_;
  std::string address_and_port_;
  const ObjectPtr<GCancellable> stop_{g_cancellable_new()};
  std::mutex mutex_;
  std::condition_variable client_left_;
  std::list<Connection> connections_;
};

}  // namespace cudaimage::server
