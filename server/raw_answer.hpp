#pragma once

#include <curl/curl.h>

#include <functional>
#include <span>
#include <string>

namespace cudaimage::server {

// libcurl refuses headers that browsers take, such as a line without a colon. Such a camera gets the same
// request once more, on a bare connection. Of its answer only the status is read, and the rest is the body.
class RawAnswer {
 public:
  using Receiver = std::function<void(std::span<const uint8_t>)>;

  // `connection` has connected with CURLOPT_CONNECT_ONLY.
  RawAnswer(CURL* connection, std::string request);

  // Takes what has arrived. Returns false at the end of the answer, or when the status is a refusal.
  bool advance(const Receiver& receiver);

  long status() const { return status_; }  // 0 without one
  bool asks_for_basic() const;
  curl_waitfd awaited() const;

 private:
  CURL* connection_;
  std::string unsent_, start_;
  long status_ = 0;
};

}  // namespace cudaimage::server
