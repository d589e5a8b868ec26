#include "server/listener.hpp"

#include <sys/socket.h>

#include <utility>

namespace cudaimage::server {
namespace {

constexpr std::chrono::microseconds kWatchPeriod{100'000};

}  // namespace

Listener::Listener(const std::string& address, int port, Protocol protocol, const Fleet& fleet,
                   Traffic& traffic, Threads& threads)
    : protocol_(protocol), fleet_(fleet), traffic_(traffic), threads_(threads) {
  g_autoptr(GSocketAddress) wanted = g_inet_socket_address_new_from_string(address.c_str(), port);
  g_autoptr(GError) error = nullptr;
  socket_.reset(
      g_socket_new(g_socket_address_get_family(wanted), G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, &error));
  if (!socket_) throw std::runtime_error(error->message);
  g_socket_set_blocking(socket_.get(), FALSE);
  g_socket_set_listen_backlog(socket_.get(), SOMAXCONN);
  if (!g_socket_bind(socket_.get(), wanted, TRUE, &error) || !g_socket_listen(socket_.get(), &error))
    throw std::runtime_error(error->message);
  g_autoptr(GSocketAddress) bound = g_socket_get_local_address(socket_.get(), nullptr);
  address_and_port_ = take_string(g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(bound)));
}

void Listener::run() {
  for (Clock::time_point next_watch; !g_cancellable_is_cancelled(stop_.get());) {
    if (const Clock::time_point now = Clock::now(); now >= next_watch) {
      interrupt_late_clients(now);
      next_watch = now + kWatchPeriod;
    }
    if (g_socket_condition_timed_wait(socket_.get(), G_IO_IN, kWatchPeriod.count(), stop_.get(), nullptr) &&
        make_room() && !accept()) {
      std::this_thread::sleep_for(kWatchPeriod);  // the system is short of files or threads
    }
  }
  socket_.reset();
  const std::lock_guard lock(mutex_);
  for (Connection& connection : connections_) connection.interrupt();
}

void Listener::interrupt_late_clients(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  for (Connection& connection : connections_) {
    if (connection.is_interrupted() || (connection.deadline() > now && !connection.has_sent_too_much()))
      continue;
    connection.interrupt();
    ++traffic_.timeouts;
  }
}

// The client that has kept the server waiting longest gives way, so that idle ones lock nobody out.
bool Listener::make_room() {
  const auto has_room = [&] {
    return connections_.size() < protocol_.most_clients ||
           std::cmp_less(
               std::ranges::count_if(connections_, [](const Connection& one) { return !one.is_viewer; }),
               protocol_.most_clients);
  };
  std::unique_lock lock(mutex_);
  if (has_room()) return true;
  Connection& longest = *std::ranges::min_element(connections_, {}, [](const Connection& connection) {
    return std::pair(connection.is_viewer || connection.is_interrupted(), connection.deadline());
  });
  if (!longest.is_viewer) longest.interrupt();
  return client_left_.wait_for(lock, kWatchPeriod, has_room);
}

bool Listener::accept() {
  ObjectPtr<GSocket> socket(g_socket_accept(socket_.get(), nullptr, nullptr));
  if (!socket) return false;
  const std::lock_guard lock(mutex_);
  const auto connection = connections_.emplace(connections_.end(), std::move(socket),
                                               fleet_.site()->settings.server.idle_timeout);
  const bool started = threads_.start("client", [this, connection] {
    protocol_.serve(*connection, fleet_, traffic_);
    connection->close();
    const std::lock_guard leaving(mutex_);
    connections_.erase(connection);
    --traffic_.connections;
    client_left_.notify_one();
  });
  if (!started) connections_.erase(connection);
  traffic_.connections += started;
  return started;
}

}  // namespace cudaimage::server
