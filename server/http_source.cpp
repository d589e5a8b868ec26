#include "server/http_source.hpp"

#include "server/camera_trust.hpp"

namespace cudaimage::server {
namespace {

constexpr double kDefaultSnapshotRate = 5;
constexpr size_t kMostBytesARead = 256 << 10;
constexpr size_t kMostBytesAFrame = 32 << 20;

constexpr const char* kUntrusted =
    "The camera's certificate is not trusted, or not for this name; see ca-file.";

// The libraries' messages quote parts of the URL, where a mistyped password may have landed.
std::runtime_error failure(const GError* error) {
  if (error->domain == G_RESOLVER_ERROR)
    return std::runtime_error("The camera's host name does not resolve.");
  if (g_error_matches(error, G_TLS_ERROR, G_TLS_ERROR_BAD_CERTIFICATE)) return std::runtime_error(kUntrusted);
  if (error->domain == G_TLS_ERROR) return std::runtime_error("TLS with the camera failed.");
  if (error->domain == SOUP_SESSION_ERROR)
    return std::runtime_error("The camera does not answer with MJPEG.");
  switch (error->domain == G_IO_ERROR ? error->code : G_IO_ERROR_FAILED) {
    case G_IO_ERROR_CONNECTION_REFUSED:
      return std::runtime_error("The camera refuses the connection.");
    case G_IO_ERROR_HOST_UNREACHABLE:
    case G_IO_ERROR_NETWORK_UNREACHABLE:
    case G_IO_ERROR_TIMED_OUT:
      return std::runtime_error("The camera cannot be reached.");
    default:
      return std::runtime_error("The connection to the camera broke.");
  }
}

// A host that the camera redirects to does not get its password.
gboolean log_in(SoupMessage* message, SoupAuth* challenge, gboolean failed_before, const Source* source) {
  g_autoptr(GUri) camera = g_uri_parse(source->location.c_str(), G_URI_FLAGS_ENCODED, nullptr);
  if (!failed_before && !source->user.empty() && !soup_auth_is_for_proxy(challenge) &&
      g_ascii_strcasecmp(g_uri_get_host(soup_message_get_uri(message)), g_uri_get_host(camera)) == 0) {
    soup_auth_authenticate(challenge, source->user.c_str(), source->password.c_str());
  }
  return FALSE;
}

}  // namespace

std::string describe_refusal(unsigned status) {
  if (status == SOUP_STATUS_UNAUTHORIZED) return "The camera wants another login.";
  if (status == SOUP_STATUS_NOT_FOUND) return "The camera has nothing at this URL.";
  return "The camera answers with status " + std::to_string(status) + ".";
}

HttpSource::HttpSource(GstElement* element, const CameraSettings& settings, GTlsDatabase* authorities)
    : element_(element),
      source_(settings.source),
      snapshot_period_(ticks(1 / (settings.rate > 0 ? settings.rate : kDefaultSnapshotRate))),
      session_(soup_session_new_with_options("timeout", 0, "idle-timeout", 0, "user-agent", "camera-server",
                                             nullptr)) {
  if (authorities) soup_session_set_tls_database(session_.get(), authorities);
  soup_session_add_feature_by_type(session_.get(), SOUP_TYPE_COOKIE_JAR);
  GstAppSrcCallbacks callbacks{};
  callbacks.need_data = [](GstAppSrc* source, guint, gpointer self) {
    try {
      static_cast<HttpSource*>(self)->feed();
    } catch (const std::exception& error) {
      GST_ELEMENT_ERROR(source, RESOURCE, READ, ("%s", error.what()), (nullptr));
    }
  };
  gst_app_src_set_callbacks(GST_APP_SRC(element), &callbacks, this, nullptr);
}

void HttpSource::interrupt() { g_cancellable_cancel(cancellable_.get()); }

void HttpSource::finish_frame(GstBuffer* frame) {
  unframed_bytes_ = 0;
  frame->pts = std::chrono::nanoseconds(last_push_ - start_).count();
  frame->dts = GST_CLOCK_TIME_NONE;
}

void HttpSource::feed() {
  const bool is_first = !body_;
  if (is_first) request();
  Bytes bytes = read();
  if (!bytes) return static_cast<void>(gst_app_src_end_of_stream(GST_APP_SRC(element_)));
  // The first byte of a JPEG file says more than cameras' content types do.
  const bool is_snapshot =
      is_first && *static_cast<const guint8*>(g_bytes_get_data(bytes.get(), nullptr)) == 0xff;
  if (is_snapshot) return feed_snapshot(std::move(bytes));
  push(bytes.get(), Clock::now());
}

void HttpSource::feed_snapshot(Bytes first) {
  std::string jpeg;
  for (Bytes bytes = std::move(first); bytes; bytes = read())
    jpeg.append(static_cast<const char*>(g_bytes_get_data(bytes.get(), nullptr)),
                g_bytes_get_size(bytes.get()));
  body_.reset();
  const std::string part =
      "--snapshot\r\nContent-Type: image/jpeg\r\nContent-Length: " + std::to_string(jpeg.size()) +
      "\r\n\r\n" + jpeg + "\r\n";
  // These times are a full period apart, so the decoder's max-rate skips none.
  push(Bytes(g_bytes_new(part.data(), part.size()), g_bytes_unref).get(), request_due_);
  request_due_ = std::max(request_due_ + snapshot_period_, Clock::now());
}

void HttpSource::request() {
  GPollFD interruption{};
  if (g_cancellable_make_pollfd(cancellable_.get(), &interruption)) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(request_due_ - Clock::now());
    g_poll(&interruption, 1, std::max<int>(wait.count(), 0));
    g_cancellable_release_fd(cancellable_.get());
  }
  g_autoptr(SoupMessage) message = soup_message_new(SOUP_METHOD_GET, source_.location.c_str());
  if (!message) throw std::runtime_error("The camera's URL is malformed.");
  g_signal_connect(message, "authenticate", G_CALLBACK(log_in), const_cast<Source*>(&source_));
  bool untrusted = false;
  const auto on_event = +[](SoupMessage*, GSocketClientEvent event, GIOStream* connection, bool* closed) {
    *closed |= close_if_untrusted(event, connection);
  };
  const gulong handler = g_signal_connect(message, "network-event", G_CALLBACK(on_event), &untrusted);
  g_autoptr(GError) error = nullptr;
  body_.reset(soup_session_send(session_.get(), message, cancellable_.get(), &error));
  g_signal_handler_disconnect(message, handler);
  if (untrusted) throw std::runtime_error(kUntrusted);
  if (!body_) throw failure(error);
  if (const SoupStatus status = soup_message_get_status(message); status != SOUP_STATUS_OK)
    throw std::runtime_error(describe_refusal(status));
}

// Null at the end.
HttpSource::Bytes HttpSource::read() {
  g_autoptr(GError) error = nullptr;
  Bytes bytes(g_input_stream_read_bytes(body_.get(), kMostBytesARead, cancellable_.get(), &error),
              g_bytes_unref);
  if (!bytes) throw failure(error);
  unframed_bytes_ += g_bytes_get_size(bytes.get());
  if (unframed_bytes_ > kMostBytesAFrame)
    throw std::runtime_error("The camera's frame is larger than 32 MiB, which is the limit.");
  if (g_bytes_get_size(bytes.get()) == 0) bytes.reset();
  return bytes;
}

void HttpSource::push(GBytes* bytes, Clock::time_point time) {
  last_push_ = time;
  gst_app_src_push_buffer(GST_APP_SRC(element_), gst_buffer_new_wrapped_bytes(bytes));
}

}  // namespace cudaimage::server
