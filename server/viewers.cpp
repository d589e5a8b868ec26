#include "viewers.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace {

// Left alone, the kernel would queue megabytes of stale frames, and keep a stuck viewer for ever.
void limit_backlog(GSocket* socket) {
  constexpr int kUnsentBytes = 16 * 1024, kStuckMilliseconds = 60'000;
  g_socket_set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, kUnsentBytes, nullptr);
  g_socket_set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, kStuckMilliseconds, nullptr);
}

}  // namespace

Viewers::~Viewers() {
  for (const auto& [message, progress] : streams_) g_signal_handlers_disconnect_by_data(message, this);
}

void Viewers::add(SoupServerMessage* message) {
  SoupMessageHeaders* headers = soup_server_message_get_response_headers(message);
  soup_message_headers_set_encoding(headers, SOUP_ENCODING_EOF);
  soup_message_headers_replace(headers, "Content-Type", "multipart/x-mixed-replace; boundary=frame");
  soup_message_headers_replace(headers, "Connection", "close");
  soup_message_body_set_accumulate(soup_server_message_get_response_body(message), FALSE);
  soup_server_message_set_status(message, SOUP_STATUS_OK, nullptr);
  limit_backlog(soup_server_message_get_socket(message));

  const auto on_written = +[](SoupServerMessage* stream, Viewers* self) {
    Progress& progress = self->streams_.at(stream);
    progress.writing = false;
    self->feed(stream, progress);
  };
  const auto on_finished = +[](SoupServerMessage* stream, Viewers* self) { self->streams_.erase(stream); };
  g_signal_connect(message, "wrote-chunk", G_CALLBACK(on_written), this);
  g_signal_connect(message, "finished", G_CALLBACK(on_finished), this);
  feed(message, streams_[message]);
}

void Viewers::show(const CameraState& state) {
  newest_ = state;
  for (auto& [message, progress] : streams_) {
    // libsoup has paused a stream that ran out of data.
    const bool paused = !progress.writing;
    feed(message, progress);
    if (paused && progress.writing) soup_server_message_unpause(message);
  }
}

void Viewers::feed(SoupServerMessage* message, Progress& progress) const {
  if (progress.writing || (newest_.jpeg && progress.frames_seen == newest_.frames)) return;
  progress = {newest_.frames, true};
  SoupMessageBody* body = soup_server_message_get_response_body(message);
  if (!newest_.jpeg) return soup_message_body_complete(body);
  const std::string part =
      "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: " + std::to_string(newest_.jpeg->size()) +
      "\r\n\r\n" + *newest_.jpeg + "\r\n";
  soup_message_body_append(body, SOUP_MEMORY_COPY, part.data(), part.size());
}
