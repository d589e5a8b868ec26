// GIO resumes any TLS session that the process has had with an address, and then accepts its certificate
// unchecked. One camera's ca-file would so vouch for the next, and outlast a reload that removes it.
#pragma once

#include <gio/gio.h>

namespace cudaimage::server {

// From now on, every GSocketClient's connection is closed after its handshake, unless its owner trusts the
// peer. rtspsrc does not show its own client.
void check_trust_in_socket_clients();

}  // namespace cudaimage::server
