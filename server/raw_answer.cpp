#include "server/raw_answer.hpp"

#include <glib.h>

#include <array>
#include <utility>

namespace cudaimage::server {

RawAnswer::RawAnswer(CURL* connection, std::string request)
    : connection_(connection), unsent_(std::move(request)) {
  // HTTP/1.0 has no chunks, and ends an answer with its connection.
  constexpr std::string_view kVersion = " HTTP/1.1\r\n";
  if (const size_t at = unsent_.find(kVersion); at != std::string::npos)
    unsent_.replace(at, kVersion.size(), " HTTP/1.0\r\n");
}

bool RawAnswer::advance(const Receiver& receiver) {
  constexpr size_t kStartBytes = 2048;
  size_t count = 0;
  if (!unsent_.empty()) {
    const CURLcode result = curl_easy_send(connection_, unsent_.data(), unsent_.size(), &count);
    unsent_.erase(0, count);
    return result == CURLE_OK || result == CURLE_AGAIN;
  }
  std::array<uint8_t, 65536> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init): more than a TLS record
  const CURLcode result = curl_easy_recv(connection_, bytes.data(), bytes.size(), &count);
  if (result != CURLE_OK || count == 0) return result == CURLE_AGAIN;
  if (start_.size() < kStartBytes) {
    start_.append(bytes.begin(), bytes.begin() + std::min(count, kStartBytes));
    if (g_regex_match_simple(R"(^HTTP/\S+ +\d{3}\s)", start_.c_str(), G_REGEX_RAW, {}))
      status_ = g_ascii_strtoll(start_.c_str() + start_.find(' '), nullptr, 10);
  }
  if (status_ >= 300) return start_.size() < kStartBytes && start_.find("\n\r\n") == std::string::npos;
  receiver({bytes.data(), count});
  return true;
}

bool RawAnswer::asks_for_basic() const {
  const auto flags = static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS);
  return g_regex_match_simple(R"(\nWWW-Authenticate: *Basic)", start_.c_str(), flags, {});
}

curl_waitfd RawAnswer::awaited() const {
  curl_waitfd socket{CURL_SOCKET_BAD,
                     static_cast<short>(unsent_.empty() ? CURL_WAIT_POLLIN : CURL_WAIT_POLLOUT), 0};
  curl_easy_getinfo(connection_, CURLINFO_ACTIVESOCKET, &socket.fd);
  return socket;
}

}  // namespace cudaimage::server
