#include "server/rtsp_source.hpp"

#include <gst/rtsp/gstrtspconnection.h>

#include <utility>

#include "server/failures.hpp"

namespace cudaimage::server {
namespace {

// The WWW-Authenticate headers of the answer to a request without a login. rtspsrc does not show its own.
std::vector<std::string> challenges_of(const Source& source, GTlsDatabase* authorities) {
  constexpr gint64 kPatience = G_USEC_PER_SEC;
  GstRTSPUrl* url = nullptr;
  if (gst_rtsp_url_parse(source.location.c_str(), &url) != GST_RTSP_OK) return {};
  GstRTSPConnection* connection = nullptr;
  gst_rtsp_connection_create(url, &connection);
  gst_rtsp_url_free(url);
  if (authorities) gst_rtsp_connection_set_tls_database(connection, authorities);
  GstRTSPMessage request{}, answer{};
  gst_rtsp_message_init_request(&request, GST_RTSP_DESCRIBE, source.location.c_str());
  std::vector<std::string> challenges;
  if (gst_rtsp_connection_connect_usec(connection, kPatience) == GST_RTSP_OK &&
      gst_rtsp_connection_send_usec(connection, &request, kPatience) == GST_RTSP_OK &&
      gst_rtsp_connection_receive_usec(connection, &answer, kPatience) == GST_RTSP_OK) {
    gchar* value = nullptr;
    for (int index = 0;
         gst_rtsp_message_get_header(&answer, GST_RTSP_HDR_WWW_AUTHENTICATE, &value, index) == GST_RTSP_OK;
         ++index)
      challenges.push_back(valid_utf8(value));
  }
  gst_rtsp_message_unset(&request);
  gst_rtsp_message_unset(&answer);
  gst_rtsp_connection_free(connection);
  return challenges;
}

// The first group of a match; empty without one.
std::string found_in(const std::string& text, const char* pattern) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, {}, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  return g_regex_match(regex, text.c_str(), {}, &match) ? take_string(g_match_info_fetch(match, 1)) : "";
}

}  // namespace

RtspSource::RtspSource(GstElement* element, const Source& source) : element_(element), source_(source) {
  if (!source.ca_file.empty()) {
    authorities_.reset(g_tls_file_database_new(source.ca_file.c_str(), nullptr));
    if (!authorities_) throw std::runtime_error(kUnreadableCaFile);
  }
  g_object_set(element, "location", source.location.c_str(), "tls-database", authorities_.get(), nullptr);
  gst_util_set_object_arg(G_OBJECT(element), "protocols", source.transport.c_str());
  offer_login(true);
  const auto on_stream =
      +[](GstElement*, guint, GstCaps* caps, RtspSource* self) -> gboolean { return self->select(caps); };
  g_signal_connect(element, "select-stream", G_CALLBACK(on_stream), this);
  const auto on_request = +[](GstElement*, GstRTSPMessage* request, RtspSource* self) -> gboolean {
    self->count_request(request);
    return TRUE;
  };
  g_signal_connect(element, "before-send", G_CALLBACK(on_request), this);
}

bool RtspSource::select(GstCaps* stream) {
  if (codec_in(stream)) return !saw_video_.exchange(true);
  saw_other_codec_ = true;
  return false;
}

void RtspSource::offer_login(bool offers) const {
  if (source_.user.empty()) return;
  g_object_set(element_, "user-id", offers ? source_.user.c_str() : nullptr, "user-pw",
               source_.password.c_str(), nullptr);
}

// rtspsrc would repeat a refused login eight times. A request that goes out again carries the login, so after
// that it has none to try. From PLAY on, requests repeat to keep the session alive.
void RtspSource::count_request(GstRTSPMessage* request) {
  GstRTSPMethod method = GST_RTSP_INVALID;
  if (last_method_ == GST_RTSP_PLAY ||
      gst_rtsp_message_parse_request(request, &method, nullptr, nullptr) != GST_RTSP_OK)
    return;
  offer_login(std::exchange(last_method_, method) != method);
}

// Empty if rtspsrc can answer one of the camera's challenges, or there is none.
std::string RtspSource::unknown_scheme() const {
  std::string unknown;
  for (const std::string& challenge : challenges_of(source_, authorities_.get())) {
    const std::string scheme = found_in(challenge, R"(^\s*([a-z\d-]{1,20})(\s|$))");
    const std::string algorithm = found_in(challenge, R"(\balgorithm\s*=\s*"?([a-z\d-]{1,20}))");
    const bool is_md5 = algorithm.empty() || lower_case(algorithm) == "md5";
    if (lower_case(scheme) == "basic" || (lower_case(scheme) == "digest" && is_md5)) return "";
    if (unknown.empty() && !scheme.empty()) unknown = scheme + (is_md5 ? "" : " with " + algorithm);
  }
  return unknown;
}

void RtspSource::fail(GstMessage* message, const GError* error) const {
  if (saw_other_codec_ && !saw_video_)
    throw std::runtime_error(std::string("The camera offers no ") + kCodecNames + " at this URL.");
  const auto is = [error](GstResourceError code) { return g_error_matches(error, GST_RESOURCE_ERROR, code); };
  const GstStructure* details = nullptr;
  gst_message_parse_error_details(message, &details);
  guint status = is(GST_RESOURCE_ERROR_OPEN_READ) ? kUnauthorized : 0;
  if (details) gst_structure_get_uint(details, "rtsp-status-code", &status);
  if (const std::string scheme = status == kUnauthorized && !source_.user.empty() ? unknown_scheme() : "";
      !scheme.empty()) {
    throw LoginRefused(
        "The camera asks for the login scheme " + scheme +
        ", which GStreamer's RTSP client cannot answer. Allow Digest with MD5 in its settings.");
  }
  if (status != 0) throw_refusal(status, source_);
  if (is(GST_RESOURCE_ERROR_OPEN_READ_WRITE) || (is(GST_RESOURCE_ERROR_WRITE) && !saw_video_))
    throw std::runtime_error("The camera cannot be reached, or its certificate is not trusted.");
  throw std::runtime_error(kConnectionBroke);
}

}  // namespace cudaimage::server
