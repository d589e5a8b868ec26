#include "server/http_request.hpp"

#include <utility>

#include "server/failures.hpp"

namespace cudaimage::server {
namespace {

constexpr long kMostBytesARead = 256 << 10;
constexpr int kMostRedirects = 10;

// libcurl's own messages quote parts of the URL, where a mistyped password may have landed.
const char* describe(CURLcode result, long system_error) {
  switch (result) {
    case CURLE_URL_MALFORMAT:
      return "The camera's URL is malformed.";
    case CURLE_COULDNT_RESOLVE_HOST:
      return "The camera's host name does not resolve.";
    case CURLE_PEER_FAILED_VERIFICATION:
      return "The camera's certificate is not trusted, or not for this name; see ca-file.";
    case CURLE_SSL_CACERT_BADFILE:
      return kUnreadableCaFile;
    case CURLE_SSL_CONNECT_ERROR:
      return "TLS with the camera failed.";
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
      return system_error == ECONNREFUSED ? "The camera refuses the connection."
                                          : "The camera cannot be reached.";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return kNoMjpeg;
    default:
      return kConnectionBroke;
  }
}

bool is_success(long status) { return status / 100 == 2; }

}  // namespace

HttpRequest::HttpRequest(const Source& source, Receiver receiver)
    : source_(source), receiver_(std::move(receiver)) {
  if (!waiter_ || !handle_) throw std::runtime_error("The system has no memory or no files left.");
}

void HttpRequest::begin() {
  redirects_ = 0;
  ask_for(take_string(g_uri_escape_string(
      source_.location.c_str(),
      G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%", FALSE)));
}

// A host that the camera redirects to does not get its password, and neither does a link without its TLS.
bool HttpRequest::may_get_the_login(const std::string& url) const {
  const auto flags = static_cast<GUriFlags>(G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED);
  g_autoptr(GUri) camera = g_uri_parse(source_.location.c_str(), flags, nullptr);
  g_autoptr(GUri) target = g_uri_parse(url.c_str(), flags, nullptr);
  return camera && target && g_uri_get_host(target) &&
         g_ascii_strcasecmp(g_uri_get_host(target), g_uri_get_host(camera)) == 0 &&
         (g_str_equal(g_uri_get_scheme(target), "https") || g_str_equal(g_uri_get_scheme(camera), "http"));
}

// The reset keeps the connection and the cookies, and forgets Digest's nonce. An old one may have expired,
// and many cameras then count a wrong login.
void HttpRequest::ask_for(std::string url, Manner manner) {
  url_ = std::move(url);
  manner_ = manner;
  if (manner == Manner::Http) sent_request_.clear();
  CURL* handle = handle_.get();
  curl_easy_reset(handle);
  curl_easy_setopt(handle, CURLOPT_URL, url_.c_str());
  curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, long{manner == Manner::BareConnection});
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(handle, CURLOPT_HTTP09_ALLOWED, 1L);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "camera-server");
  curl_easy_setopt(handle, CURLOPT_COOKIEFILE, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, kMostBytesARead);
  curl_easy_setopt(handle, CURLOPT_MAXREDIRS, 2L);  // here, the answers to challenges
  if (!source_.ca_file.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, source_.ca_file.c_str());
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  }
  if (!source_.user.empty() && may_get_the_login(url_)) {
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, schemes_);
    curl_easy_setopt(handle, CURLOPT_USERNAME, source_.user.c_str());
    curl_easy_setopt(handle, CURLOPT_PASSWORD, source_.password.c_str());
  }
  const curl_write_callback on_bytes = [](char* bytes, size_t, size_t size, void* self) {
    return static_cast<HttpRequest*>(self)->take({reinterpret_cast<const uint8_t*>(bytes), size});
  };
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_bytes);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
  const curl_debug_callback on_traffic = [](CURL*, curl_infotype kind, char* text, size_t size,
                                            void* request) {
    if (kind == CURLINFO_HEADER_OUT) static_cast<std::string*>(request)->assign(text, size);
    return 0;
  };
  curl_easy_setopt(handle, CURLOPT_DEBUGFUNCTION, on_traffic);
  curl_easy_setopt(handle, CURLOPT_DEBUGDATA, &sent_request_);
  curl_easy_setopt(handle, CURLOPT_VERBOSE, long{manner == Manner::Http});
  curl_multi_add_handle(waiter_.get(), handle);
  is_under_way_ = true;
}

void HttpRequest::end() {
  raw_answer_.reset();
  if (std::exchange(is_under_way_, false)) curl_multi_remove_handle(waiter_.get(), handle_.get());
}

bool HttpRequest::is_multipart() const {
  const char* type = nullptr;
  curl_easy_getinfo(handle_.get(), CURLINFO_CONTENT_TYPE, &type);
  return type && lower_case(type).starts_with("multipart");
}

bool HttpRequest::is_a_file(size_t most_bytes) const {
  curl_off_t length = -1;
  curl_easy_getinfo(handle_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  return !is_multipart() && length > 0 && std::cmp_less_equal(length, most_bytes);
}

long HttpRequest::number(CURLINFO which) const {
  long value = 0;
  curl_easy_getinfo(handle_.get(), which, &value);
  return value;
}

// Nothing is read of a refusal's body, which may have no end. An answer without a status line has the status
// 0.
size_t HttpRequest::take(std::span<const uint8_t> bytes) noexcept {
  if (const long status = number(CURLINFO_RESPONSE_CODE); status != 0 && !is_success(status)) return 0;
  try {
    receiver_(bytes);
    return bytes.size();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    return 0;
  }
}

void HttpRequest::advance_raw_answer() {
  try {
    if (raw_answer_.value().advance(receiver_)) return;
  } catch (const std::exception&) {
    end();
    throw;
  }
  const long status = raw_answer_.value().status();
  const bool has_challenged =
      status == kUnauthorized && schemes_ != CURLAUTH_BASIC && raw_answer_.value().asks_for_basic();
  end();
  if (has_challenged && !source_.user.empty()) {
    schemes_ = CURLAUTH_BASIC;
    return ask_for(url_);
  }
  if (status != 0 && !is_success(status)) throw_refusal(status, source_);
}

void HttpRequest::advance() {
  if (raw_answer_) return advance_raw_answer();
  int count = 0;
  curl_multi_perform(waiter_.get(), &count);
  const CURLMsg* message = curl_multi_info_read(waiter_.get(), &count);
  if (!message) return;
  const CURLcode result = message->data.result;
  if (manner_ == Manner::BareConnection && result == CURLE_OK)
    return static_cast<void>(raw_answer_.emplace(handle_.get(), sent_request_));
  end();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  judge(result);
}

void HttpRequest::judge(CURLcode result) {
  const long status = number(CURLINFO_RESPONSE_CODE);
  const bool is_malformed = result == CURLE_WEIRD_SERVER_REPLY || result == CURLE_UNSUPPORTED_PROTOCOL ||
                            result == CURLE_BAD_CONTENT_ENCODING;
  if (is_malformed && manner_ == Manner::Http && !sent_request_.empty())
    return ask_for(url_, Manner::BareConnection);
  const bool has_answered =
      result == CURLE_OK || result == CURLE_WRITE_ERROR || result == CURLE_TOO_MANY_REDIRECTS;
  if (!has_answered) throw std::runtime_error(describe(result, number(CURLINFO_OS_ERRNO)));
  if (status == 0 || is_success(status)) {
    // A login that needs no challenge saves each snapshot a request.
    if (number(CURLINFO_HTTPAUTH_AVAIL) == CURLAUTH_BASIC && redirects_ == 0) schemes_ = CURLAUTH_BASIC;
    return;
  }
  curl_header* location = nullptr;
  if (status / 100 != 3 || ++redirects_ > kMostRedirects ||
      curl_easy_header(handle_.get(), "Location", 0, CURLH_HEADER, -1, &location) != CURLHE_OK)
    throw_refusal(status, source_);
  ask_for(take_string(g_uri_resolve_relative(url_.c_str(), location->value, G_URI_FLAGS_ENCODED, nullptr)));
}

void HttpRequest::wait(Clock::duration longest) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(longest).count();
  curl_waitfd raw = raw_answer_ ? raw_answer_->awaited() : curl_waitfd{};
  if (!is_interrupted_)
    curl_multi_poll(waiter_.get(), &raw, raw_answer_ ? 1 : 0,
                    static_cast<int>(std::max<int64_t>(milliseconds, 0)), nullptr);
}

void HttpRequest::interrupt() {
  is_interrupted_ = true;
  curl_multi_wakeup(waiter_.get());
}

}  // namespace cudaimage::server
