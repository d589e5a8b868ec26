#include "server/web.hpp"

#include "server/page.hpp"
#include "server/reports.hpp"
#include "server/snapshot.hpp"
#include "server/values.hpp"
#include "server/viewers.hpp"

namespace cudaimage::server {
namespace {

constexpr const char* kText = "text/plain; charset=utf-8";

// libsoup reads each request from memory and writes its answer there. So it never waits for the client.
class Client {
 public:
  Client(Connection& connection, const Fleet& fleet, Traffic& traffic)
      : connection_(connection),
        fleet_(fleet),
        traffic_(traffic),
        local_(g_socket_get_local_address(connection.socket(), nullptr)),
        remote_(g_socket_get_remote_address(connection.socket(), nullptr)) {
    const SoupServerCallback on_head = [](SoupServer*, SoupServerMessage* message, const char* path,
                                          GHashTable* query, gpointer self) {
      static_cast<Client*>(self)->answer(message, path, query);
    };
    soup_server_add_early_handler(server_.get(), nullptr, on_head, this, nullptr);
    const SoupAuthDomainBasicAuthCallback on_login = [](SoupAuthDomain*, SoupServerMessage*, const char* name,
                                                        const char* password, gpointer data) -> gboolean {
      auto& self = *static_cast<Client*>(data);
      self.login_ = {name, digest_of(password)};
      return self.login_.is_valid_at(*self.site_);
    };
    soup_auth_domain_basic_set_auth_callback(logins_.get(), on_login, this, nullptr);
  }

  void serve() {
    if (!local_ || !remote_) return;  // it has gone already
    while (const std::optional<std::string> head = connection_.read_head()) {
      is_head_ = head->starts_with("HEAD ");
      // libsoup would keep the name of each unknown method for ever.
      if (!is_head_ && !head->starts_with("GET "))
        return connection_.refuse(SOUP_STATUS_METHOD_NOT_ALLOWED, "Method Not Allowed",
                                  "Only GET and HEAD are served.");
      const std::string answer = exchange(*head);
      if (has_body_)
        return connection_.refuse(SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "Content Too Large",
                                  "A request may have no body.");
      if (!connection_.write(answer)) return;
      if (viewer_) return viewer_->watch(fleet_, login_);
      if (!keeps_alive_) return;
    }
  }

 private:
  std::string exchange(const std::string& head) {
    site_ = fleet_.site();
    login_ = {};
    keeps_alive_ = false;
    g_autoptr(GInputStream) in = g_memory_input_stream_new_from_data(head.data(), head.size(), nullptr);
    g_autoptr(GOutputStream) out = g_memory_output_stream_new_resizable();
    g_autoptr(GIOStream) both = g_simple_io_stream_new(in, out);
    soup_server_accept_iostream(server_.get(), both, local_.get(), remote_.get(), nullptr);
    site_.reset();
    auto* written = G_MEMORY_OUTPUT_STREAM(out);
    return {static_cast<const char*>(g_memory_output_stream_get_data(written)),
            g_memory_output_stream_get_data_size(written)};
  }

  void answer(SoupServerMessage* message, const std::string& path, GHashTable* query) {
    message_ = message;
    size_ = query ? static_cast<const char*>(g_hash_table_lookup(query, "size")) : nullptr;
    SoupMessageHeaders* request = soup_server_message_get_request_headers(message);
    has_body_ = soup_message_headers_get_encoding(request) == SOUP_ENCODING_CHUNKED ||
                soup_message_headers_get_content_length(request) != 0;
    keeps_alive_ = soup_server_message_get_http_version(message) == SOUP_HTTP_1_1 &&
                   !soup_message_headers_header_contains(request, "Connection", "close");
    soup_message_headers_remove(request, "Range");  // two parts would be of two frames
    if (!keeps_alive_) set_header("Connection", "close");
    set_header("Cache-Control", "no-store");
    set_header("X-Content-Type-Options", "nosniff");

    if (!is_named_by(soup_message_headers_get_one(request, "Host"))) {
      ++traffic_.refused_hosts;
      return refuse(SOUP_STATUS_MISDIRECTED_REQUEST,
                    "The Host header does not name this server. Its operator can add the name to --hosts.");
    }
    if (path == "/healthz") {
      return is_healthy(*site_) ? reply(kText, "ok\n")
                                : refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, "A GPU has failed.");
    }
    if (site_->settings.logins.empty() || admits()) route(path);
  }

  // Else it has answered.
  bool admits() {
    constexpr auto kTooManyRequests = static_cast<SoupStatus>(429);
    const bool is_right = !take_string(soup_auth_domain_accepts(logins_.get(), message_)).empty();
    if (!login_.digest.empty() && !may_answer(login_, *site_, connection_, traffic_)) {
      set_header("Retry-After", "5");
      refuse(kTooManyRequests, "Too many wrong logins have come from this address.");
      return false;
    }
    if (is_right) return true;
    soup_auth_domain_challenge(logins_.get(), message_);
    refuse(SOUP_STATUS_UNAUTHORIZED, "This needs a login.");
    return false;
  }

  // A foreign page can make its own name resolve to this server, and its scripts may then read the answers.
  // But the browser still sends that name. Only clients of HTTP/1.0 get here without any.
  bool is_named_by(const char* header) const {
    if (!header) return true;
    const std::string host = host_of(header);
    const ServerSettings& server = site_->settings.server;
    std::string local =
        host_of(take_string(g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(local_.get()))));
    if (local.starts_with("::ffff:")) local.erase(0, 7);  // IPv4 on a socket of IPv6
    return host == local || host == "localhost" || is_loopback(host) || host == server.address ||
           host == lower_case(g_get_host_name()) || server.hosts.contains(host) || server.hosts.contains("*");
  }

  void route(const std::string& path) {
    if (path == "/") {
      set_header("Content-Security-Policy", kPagePolicy);
      return reply("text/html; charset=utf-8", kPage);
    }
    if (path == "/status.json") return reply("application/json", status_json(*site_));
    if (path == "/events") return stream("text/event-stream", nullptr);
    if (path == "/metrics")
      return reply("text/plain; version=0.0.4; charset=utf-8", metrics_text(fleet_, traffic_));

    const size_t dot = std::min(path.rfind('.'), path.size());
    const std::string stem = path.substr(1, dot - 1), suffix = path.substr(dot);
    if (suffix == ".jpg" || suffix == ".mjpeg") {
      constexpr std::string_view kNumbered = "cameras/";
      if (stem.starts_with(kNamedCameras)) {
        const std::string id = take_string(g_uri_unescape_string(&stem[kNamedCameras.size()], nullptr));
        if (site_->by_id.contains(id)) return show(site_->by_id.at(id), suffix);
        if (site_->elsewhere.contains(id))
          return refer(site_->elsewhere.at(id),
                       path_of(id) + suffix +
                           (size_ ? "?size=" + take_string(g_uri_escape_string(size_, nullptr, FALSE)) : ""));
      } else if (guint64 index = 0;
                 stem.starts_with(kNumbered) &&
                 g_ascii_string_to_unsigned(&stem[kNumbered.size()], 10, 0, G_MAXINT, &index, nullptr) &&
                 index < site_->cameras.size()) {
        return show(site_->cameras[index], suffix);
      }
    }
    refuse(SOUP_STATUS_NOT_FOUND, "There is no such page.");
  }

  void show(const std::shared_ptr<Camera>& camera, const std::string& suffix) {
    const CameraState state = camera->state();
    if (!state.frame) return refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, state.problem);
    if (suffix == ".jpg") return size_ ? show_snapshot(*camera) : show_jpeg(*camera, state.frame->jpeg());
    if (size_) return refuse(SOUP_STATUS_BAD_REQUEST, "Only a .jpg takes a size.");
    stream("multipart/x-mixed-replace; boundary=frame", camera);
  }

  void show_jpeg(Camera& camera, std::string_view jpeg) {
    if (!is_head_) camera.counters.sent_bytes += jpeg.size();
    reply("image/jpeg", jpeg);
  }

  void show_snapshot(Camera& camera) {
    try {
      const auto [width, height] = box(lower_case(size_) == "full" ? "65535" : size_);
      show_jpeg(camera, take_snapshot(camera, width, height));
    } catch (const std::invalid_argument&) {
      refuse(SOUP_STATUS_BAD_REQUEST, "A size is full, the longer side from 1 to 65535, or WIDTHxHEIGHT.");
    } catch (const std::runtime_error& problem) {
      refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, problem.what());
    }
  }

  void stream(const char* type, const std::shared_ptr<Camera>& camera) {
    const std::string refusal = viewer_.emplace(connection_, camera, traffic_).refusal(*site_);
    if (is_head_ || !refusal.empty()) viewer_.reset();
    if (!refusal.empty()) return refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, refusal);
    keeps_alive_ = false;
    soup_message_headers_set_encoding(soup_server_message_get_response_headers(message_), SOUP_ENCODING_EOF);
    set_header("Connection", "close");
    set_header("Content-Type", type);
    soup_server_message_set_status(message_, SOUP_STATUS_OK, nullptr);
    soup_message_body_complete(soup_server_message_get_response_body(message_));
  }

  void refer(int replica, const std::string& path) {
    const std::string number = std::to_string(replica), text = "Replica " + number + " serves this camera.";
    if (site_->settings.server.replica_url.empty()) return refuse(SOUP_STATUS_NOT_FOUND, text);
    g_autoptr(GString) url = g_string_new(site_->settings.server.replica_url.c_str());
    g_string_replace(url, "{}", number.c_str(), 0);
    set_header("Location", (url->str + path).c_str());
    refuse(SOUP_STATUS_TEMPORARY_REDIRECT, text);
  }

  void set_header(const char* name, const char* value) {
    soup_message_headers_replace(soup_server_message_get_response_headers(message_), name, value);
  }

  void reply(const char* type, std::string_view body, SoupStatus status = SOUP_STATUS_OK) {
    soup_server_message_set_status(message_, status, nullptr);
    soup_server_message_set_response(message_, type, SOUP_MEMORY_COPY, body.data(), body.size());
  }

  void refuse(SoupStatus status, const std::string& text) {
    if (status == SOUP_STATUS_SERVICE_UNAVAILABLE) set_header("Retry-After", "1");
    reply(kText, text + "\n", status);
  }

  Connection& connection_;
  const Fleet& fleet_;
  Traffic& traffic_;
  const ObjectPtr<GSocketAddress> local_, remote_;
  const ObjectPtr<SoupServer> server_{soup_server_new("raw-paths", TRUE, nullptr)};
  const ObjectPtr<SoupAuthDomain> logins_{soup_auth_domain_basic_new("realm", "Cameras", nullptr)};

  // Of the current request.
  std::shared_ptr<const Site> site_;
  SoupServerMessage* message_ = nullptr;
  Login login_;
  const char* size_ = nullptr;  // from its query
  bool is_head_ = false, has_body_ = false, keeps_alive_ = false;
  std::optional<Viewer> viewer_;
};

}  // namespace

void serve_client(Connection& connection, const Fleet& fleet, Traffic& traffic) {
  if (const auto site = fleet.site(); site->certificate && !connection.start_tls(site->certificate.get()))
    return;
  Client(connection, fleet, traffic).serve();
}

}  // namespace cudaimage::server
