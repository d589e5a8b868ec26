#include "web.hpp"

#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "page.hpp"

namespace {

std::string json_string(const std::string& text) {
  g_autofree gchar* valid = g_utf8_make_valid(text.c_str(), -1);
  std::ostringstream json;
  json << '"' << std::hex << std::setfill('0');
  for (const unsigned char byte : std::string_view(valid)) {
    if (byte < ' ' || byte == '"' || byte == '\\') {
      json << "\\u" << std::setw(4) << int{byte};
    } else {
      json << byte;
    }
  }
  return json.str() + '"';
}

void reply(SoupServerMessage* message, SoupStatus status, const char* type, std::string_view body) {
  soup_server_message_set_status(message, status, nullptr);
  soup_server_message_set_response(message, type, SOUP_MEMORY_COPY, body.data(), body.size());
}

}  // namespace

WebServer::Channel::Channel(const CameraSettings& settings)
    : camera(settings, [this] {
        const GSourceFunc on_main_loop = [](gpointer data) -> gboolean {
          auto& channel = *static_cast<Channel*>(data);
          channel.viewers.show(channel.camera.state());
          return G_SOURCE_REMOVE;
        };
        g_idle_add_full(G_PRIORITY_DEFAULT, on_main_loop, this, nullptr);
      }) {}

WebServer::WebServer(const char* address, int port)
    : server_(soup_server_new(nullptr, nullptr), g_object_unref) {
  g_autoptr(GSocketAddress) where = g_inet_socket_address_new_from_string(address, port);
  if (!where) throw std::runtime_error(std::string(address) + " is not an IP address");
  g_autoptr(GError) error = nullptr;
  if (!soup_server_listen(server_.get(), where, SoupServerListenOptions{}, &error)) {
    throw std::runtime_error(error->message);
  }
  const SoupServerCallback on_request = [](SoupServer*, SoupServerMessage* message, const char* path,
                                           GHashTable*, gpointer self) {
    static_cast<WebServer*>(self)->answer(message, path);
  };
  soup_server_add_handler(server_.get(), nullptr, on_request, this, nullptr);
}

void WebServer::add_camera(const CameraSettings& settings) { channels_.emplace_back(settings); }

std::string WebServer::url() const {
  g_autoslist(GUri) uris = soup_server_get_uris(server_.get());
  g_autofree gchar* text = g_uri_to_string(static_cast<GUri*>(uris->data));
  return text;
}

void WebServer::answer(SoupServerMessage* message, const std::string& path) {
  SoupMessageHeaders* headers = soup_server_message_get_response_headers(message);
  soup_message_headers_replace(headers, "Cache-Control", "no-store");
  soup_message_headers_replace(headers, "X-Content-Type-Options", "nosniff");
  if (soup_server_message_get_method(message) != SOUP_METHOD_GET) {
    soup_message_headers_replace(headers, "Allow", "GET");
    return reply(message, SOUP_STATUS_METHOD_NOT_ALLOWED, "text/plain", "Only GET is served.\n");
  }
  if (path == "/") return reply(message, SOUP_STATUS_OK, "text/html; charset=utf-8", kPage);
  if (path == "/status.json") return reply(message, SOUP_STATUS_OK, "application/json", status_json());

  for (size_t index = 0; index < channels_.size(); ++index) {
    const std::string stem = "/cameras/" + std::to_string(index);
    if (path != stem + ".jpg" && path != stem + ".mjpeg") continue;
    const CameraState state = channels_[index].camera.state();
    if (!state.jpeg)
      return reply(message, SOUP_STATUS_SERVICE_UNAVAILABLE, "text/plain", state.problem + "\n");
    if (path.ends_with(".jpg")) return reply(message, SOUP_STATUS_OK, "image/jpeg", *state.jpeg);
    channels_[index].viewers.show(state);
    return channels_[index].viewers.add(message);
  }
  reply(message, SOUP_STATUS_NOT_FOUND, "text/plain", "There is no such page.\n");
}

// Sources are left out, since a URL may hold a password.
std::string WebServer::status_json() const {
  std::ostringstream json;
  json << '[' << std::boolalpha;
  for (const Channel& channel : channels_) {
    const CameraState state = channel.camera.state();
    if (&channel != &channels_.front()) json << ",\n";
    json << R"({"name": )" << json_string(channel.camera.name());
    json << R"(, "online": )" << (state.jpeg != nullptr);
    json << R"(, "frames": )" << state.frames;
    json << R"(, "fps": )" << state.frame_rate;
    json << R"(, "backend": )" << json_string(state.backend);
    json << R"(, "problem": )" << json_string(state.problem) << '}';
  }
  return json.str() + "]\n";
}
