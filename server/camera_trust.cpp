#include "server/camera_trust.hpp"

namespace cudaimage::server {
namespace {

void close_if_untrusted(GSocketClientEvent event, GIOStream* connection) {
  if (event != G_SOCKET_CLIENT_TLS_HANDSHAKED) return;
  GTlsConnection* tls = G_TLS_CONNECTION(connection);
  const GTlsCertificateFlags errors = g_tls_connection_get_peer_certificate_errors(tls);
  // rtspsrc consults its own authorities only in answer to this signal.
  if (errors == 0 ||
      g_tls_connection_emit_accept_certificate(tls, g_tls_connection_get_peer_certificate(tls), errors))
    return;
  g_io_stream_close(connection, nullptr, nullptr);
}

}  // namespace

void check_trust_in_socket_clients() {
  const GSignalEmissionHook on_event = [](GSignalInvocationHint*, guint, const GValue* arguments,
                                          gpointer) -> gboolean {
    close_if_untrusted(static_cast<GSocketClientEvent>(g_value_get_enum(&arguments[1])),
                       static_cast<GIOStream*>(g_value_get_object(&arguments[3])));
    return TRUE;
  };
  g_type_class_ref(G_TYPE_SOCKET_CLIENT);  // makes the signal
  g_signal_add_emission_hook(g_signal_lookup("event", G_TYPE_SOCKET_CLIENT), 0, on_event, nullptr, nullptr);
}

}  // namespace cudaimage::server
