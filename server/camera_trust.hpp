// GIO resumes any TLS session that the process has had with an address, and then accepts its certificate
// unchecked. One camera's ca-file would so vouch for the next, and outlast a reload that removes it.
#pragma once

#include <gio/gio.h>

namespace cudaimage::server {

// For the events of a new connection. Closes it after the handshake, unless its owner trusts the peer, and
// returns whether it did.
bool close_if_untrusted(GSocketClientEvent event, GIOStream* connection);

// The same for every GSocketClient from now on, since rtspsrc does not show its own.
void check_trust_in_socket_clients();

}  // namespace cudaimage::server
