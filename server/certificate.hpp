#pragma once

#include <gio/gio.h>
#include <sys/socket.h>

#include "server/common.hpp"

namespace cudaimage::server {

// Null, unless the texts are a certificate and its key.
inline ObjectPtr<GTlsCertificate> load_certificate(const std::string& certificate, const std::string& key) {
  return ObjectPtr<GTlsCertificate>(
      g_tls_certificate_new_from_pem((key + "\n" + certificate).c_str(), -1, nullptr));
}

// `type` is the backend's for either end. With its default database, each connection would load all of the
// system's authorities, which takes 50 ms and a megabyte.
inline GIOStream* wrap_in_tls(GIOStream* plain, GType type, GTlsCertificate* certificate) {
  return G_IO_STREAM(g_initable_new(type, nullptr, nullptr, "base-io-stream", plain, "certificate",
                                    certificate, "database", nullptr, "require-close-notify", FALSE,
                                    nullptr));
}

// GIO loads a certificate with the key of another, and then fails every handshake. So this makes one.
inline bool can_shake_hands(GTlsCertificate* certificate) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
  const auto shake = [certificate](int end, bool serves) {
    g_autoptr(GSocket) socket = g_socket_new_from_fd(end, nullptr);
    g_autoptr(GIOStream) plain = G_IO_STREAM(g_socket_connection_factory_create_connection(socket));
    GTlsBackend* backend = g_tls_backend_get_default();
    g_autoptr(GIOStream) secure =
        serves ? wrap_in_tls(plain, g_tls_backend_get_server_connection_type(backend), certificate)
               : wrap_in_tls(plain, g_tls_backend_get_client_connection_type(backend), nullptr);
    if (!secure) return false;
    g_signal_connect(secure, "accept-certificate", G_CALLBACK(+[]() -> gboolean { return TRUE; }), nullptr);
    return g_tls_connection_handshake(G_TLS_CONNECTION(secure), nullptr, nullptr) != FALSE;
  };
  const std::jthread server(shake, ends[0], true);
  return shake(ends[1], false);
}

}  // namespace cudaimage::server
