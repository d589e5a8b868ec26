#include "server/connection.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>

#include <utility>

#include "server/certificate.hpp"

namespace cudaimage::server {
namespace {

constexpr size_t kMostHeadBytes = 32 << 10;

// 0 if the blank line has not come.
size_t head_size(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n', end + 1)) {
    const std::string_view head = bytes.substr(0, end + 1);
    if (head.ends_with("\n\r\n") || head.ends_with("\n\n")) return head.size();
  }
  return 0;
}

}  // namespace

Connection::Connection(ObjectPtr<GSocket> socket, double idle_timeout)
    : socket_(std::move(socket)),
      idle_timeout_(idle_timeout),
      stream_(G_IO_STREAM(g_socket_connection_factory_create_connection(socket_.get()))),
      deadline_(Clock::now() + ticks(idle_timeout)) {
  g_socket_set_option(socket_.get(), IPPROTO_TCP, TCP_NODELAY, TRUE, nullptr);
}

bool Connection::start_tls(GTlsCertificate* certificate) {
  // A handshake takes a thread of GIO's small pool, which a client that says nothing must not hold.
  if (!g_socket_condition_wait(socket(), G_IO_IN, cancellable_.get(), nullptr)) return false;
  GIOStream* secure = wrap_in_tls(
      stream_.get(), g_tls_backend_get_server_connection_type(g_tls_backend_get_default()), certificate);
  if (!secure) return false;
  stream_.reset(secure);
  return g_tls_connection_handshake(G_TLS_CONNECTION(secure), cancellable_.get(), nullptr);
}

std::optional<std::string> Connection::read_head() {
  deadline_ = Clock::now() + ticks(idle_timeout_);
  while (true) {
    unread_.erase(0, unread_.find_first_not_of("\r\n"));
    if (const size_t size = head_size(unread_)) {
      has_asked_ = true;
      std::string rest = unread_.substr(size);
      unread_.resize(size);
      return std::exchange(unread_, std::move(rest));
    }
    if (unread_.size() == kMostHeadBytes) {
      refuse(431, "Request Header Fields Too Large", "A request may have 32 KiB at most.");
      return std::nullopt;
    }
    char bytes[4096];
    const gssize count = g_input_stream_read(g_io_stream_get_input_stream(stream_.get()), bytes,
                                             std::min(sizeof bytes, kMostHeadBytes - unread_.size()),
                                             cancellable_.get(), nullptr);
    if (count <= 0) break;
    unread_.append(bytes, count);
  }
  // Between two requests, a client would take this for the answer to its next.
  if (is_interrupted() && (!has_asked_ || !unread_.empty())) {
    refuse(SOUP_STATUS_REQUEST_TIMEOUT, "Request Timeout",
           "A request must arrive within " + number_text(idle_timeout_) +
               " s, and sooner while the server has too many connections.");
  }
  return std::nullopt;
}

void Connection::pause(Clock::duration time) {
  deadline_ = Clock::now() + time + ticks(idle_timeout_);
  GPollFD interruption{};
  if (!g_cancellable_make_pollfd(cancellable_.get(), &interruption)) return std::this_thread::sleep_for(time);
  g_poll(&interruption, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count()));
  g_cancellable_release_fd(cancellable_.get());
}

bool Connection::write(std::string_view bytes) {
  deadline_ = Clock::now() + ticks(idle_timeout_);
  const bool written = g_output_stream_write_all(g_io_stream_get_output_stream(stream_.get()), bytes.data(),
                                                 bytes.size(), nullptr, cancellable_.get(), nullptr);
  deadline_ = Clock::time_point::max();
  return written;
}

void Connection::refuse(unsigned status, const char* phrase, const std::string& text) {
  const std::string answer = take_string(g_strdup_printf(
      "HTTP/1.1 %u %s\r\nAllow: GET, HEAD\r\nConnection: close\r\nContent-Type: text/plain\r\n"
      "Content-Length: %zu\r\n\r\n%s\n",
      status, phrase, text.size() + 1, text.c_str()));
  g_pollable_stream_write(g_io_stream_get_output_stream(stream_.get()), answer.data(), answer.size(), FALSE,
                          nullptr, nullptr);
}

void Connection::limit_backlog() {
  constexpr int kUnsentBytes = 16 << 10;
  g_socket_set_option(socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, kUnsentBytes, nullptr);
}

uint64_t Connection::received_bytes() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(g_socket_get_fd(socket()), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

void Connection::renew_limits() {
  deadline_ = Clock::now() + ticks(idle_timeout_);
  const std::lock_guard lock(foreign_mutex_);
  foreign_allowance_ = received_bytes() + kMostHeadBytes;
}

bool Connection::has_sent_too_much() const {
  const std::lock_guard lock(foreign_mutex_);
  return foreign_allowance_ && received_bytes() > *foreign_allowance_;
}

void Connection::interrupt() {
  g_cancellable_cancel(cancellable_.get());
  const std::lock_guard lock(foreign_mutex_);
  if (foreign_allowance_) shutdown(g_socket_get_fd(socket()), SHUT_RDWR);
}

ObjectPtr<GInetAddress> Connection::peer() const {
  const ObjectPtr<GSocketAddress> remote(g_socket_get_remote_address(socket(), nullptr));
  return ObjectPtr<GInetAddress>(
      remote ? g_object_ref(g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(remote.get())))
             : nullptr);
}

bool Connection::has_hung_up() const {
  pollfd state{g_socket_get_fd(socket()), POLLRDHUP, 0};
  return poll(&state, 1, 0) != 0 || is_interrupted();
}

// Closing a socket with unread bytes resets it, and the client may lose the answer. So they are read first.
void Connection::close() {
  {
    const std::lock_guard lock(foreign_mutex_);
    foreign_allowance_.reset();
  }
  deadline_ = Clock::now() + std::chrono::seconds(1);
  g_output_stream_close(g_io_stream_get_output_stream(stream_.get()), cancellable_.get(), nullptr);
  g_socket_shutdown(socket(), FALSE, TRUE, nullptr);
  char ignored[4096];
  while (g_socket_receive(socket(), ignored, sizeof ignored, cancellable_.get(), nullptr) > 0) {
  }
  g_io_stream_close(stream_.get(), cancellable_.get(), nullptr);
}

}  // namespace cudaimage::server
