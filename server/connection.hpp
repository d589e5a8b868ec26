#pragma once

#include <libsoup/soup.h>

#include <atomic>
#include <optional>

#include "server/common.hpp"

namespace cudaimage::server {

// The bytes to and from one client. Its own thread blocks in the calls, and each has a deadline at which the
// listener interrupts it.
class Connection {
 public:
  Connection(ObjectPtr<GSocket> socket, double idle_timeout);

  bool start_tls(GTlsCertificate* certificate);

  // The next request up to its blank line. There is none if the client has gone, or has been refused for
  // being too slow or too long.
  std::optional<std::string> read_head();

  // Returns early if it is interrupted.
  void pause(Clock::duration time);

  bool write(std::string_view bytes);

  // A last answer, for what libsoup has no chance to answer.
  void refuse(unsigned status, const char* phrase, const std::string& text);

  // Keeps the kernel from queueing megabytes of stale frames.
  void limit_backlog();

  // For a client whose bytes a library reads, without limits of its own and deaf to interruptions. From the
  // first call on, it is cut off if it takes too long or sends too much before the next.
  void renew_limits();

  ObjectPtr<GInetAddress> peer() const;  // null if it has gone
  bool has_hung_up() const;
  void close();
  GSocket* socket() const { return socket_.get(); }

  // These are for the listener's thread.
  Clock::time_point deadline() const { return deadline_; }
  bool has_sent_too_much() const;
  void interrupt();
  bool is_interrupted() const { return g_cancellable_is_cancelled(cancellable_.get()); }

  std::atomic<bool> is_viewer = false;

 private:
  uint64_t received_bytes() const;

  const ObjectPtr<GSocket> socket_;
  const double idle_timeout_;
  const ObjectPtr<GCancellable> cancellable_{g_cancellable_new()};
  ObjectPtr<GIOStream> stream_;
  std::atomic<Clock::time_point> deadline_;
  std::string unread_;
  bool has_asked_ = false;
  mutable std::mutex foreign_mutex_;           // keeps the socket open
  std::optional<uint64_t> foreign_allowance_;  // of received bytes
};

}  // namespace cudaimage::server
