#pragma once

#include <curl/curl.h>

#include <atomic>
#include <optional>
#include <span>

#include "server/common.hpp"
#include "server/raw_answer.hpp"
#include "server/settings.hpp"

namespace cudaimage::server {

// Asks a camera for its URL, again and again, through libcurl. libsoup has no Digest login with SHA-256.
class HttpRequest {
 public:
  // It gets the body of an answer that is a success, as it comes.
  using Receiver = RawAnswer::Receiver;

  HttpRequest(const Source& source, Receiver receiver);
  HttpRequest(const HttpRequest&) = delete;
  HttpRequest& operator=(const HttpRequest&) = delete;
  ~HttpRequest() { end(); }

  void begin();
  bool is_under_way() const { return is_under_way_; }

  // Of the answer. A file is no multipart one, and states a length of at most so many bytes.
  bool is_multipart() const;
  bool is_a_file(size_t most_bytes) const;

  // Takes what has arrived, without waiting. A failure ends the request, and is thrown.
  void advance();

  // Until more has arrived, or for good after interrupt(), which any thread may call.
  void wait(Clock::duration longest);
  void interrupt();
  bool is_interrupted() const { return is_interrupted_; }

 private:
  enum class Manner { Http, BareConnection };

  void ask_for(std::string url, Manner manner = Manner::Http);
  void advance_raw_answer();
  void end();
  void judge(CURLcode result);
  long number(CURLINFO which) const;
  bool may_get_the_login(const std::string& url) const;
  size_t take(std::span<const uint8_t> bytes) noexcept;

  const Source& source_;
  const Receiver receiver_;
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> waiter_{curl_multi_init(), curl_multi_cleanup};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  unsigned long schemes_ = CURLAUTH_BASIC | CURLAUTH_DIGEST;
  std::string url_, sent_request_;
  Manner manner_ = Manner::Http;
  std::optional<RawAnswer> raw_answer_;
  int redirects_ = 0;
  bool is_under_way_ = false;
  std::exception_ptr failure_;  // of the receiver
  std::atomic<bool> is_interrupted_ = false;
};

}  // namespace cudaimage::server
