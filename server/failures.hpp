// Why a connection to a camera has ended. Every text may be shown to viewers, so none quotes a source.
#pragma once

#include <stdexcept>
#include <string>

#include "server/codecs.hpp"

namespace cudaimage::server {

// CUDA cannot be used, or a call of it has failed. After that it often fails until the process ends.
struct GpuFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// NVDEC has made nothing of the stream. A software decoder may.
struct NvdecFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The camera has counted a wrong login.
struct LoginRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr const char* kNoMjpeg = "The camera does not answer with MJPEG.";
inline constexpr const char* kConnectionBroke = "The connection to the camera broke.";
inline constexpr const char* kUnreadableCaFile = "The camera's ca-file cannot be read.";

inline std::string cannot_decode(const Codec& codec) {
  return std::string("The camera's ") + codec.name + " cannot be decoded.";
}

// The domain of the errors that the server itself posts on a bus.
inline GQuark own_errors() { return g_quark_from_static_string("camera-server"); }

inline constexpr unsigned kUnauthorized = 401, kForbidden = 403, kNotFound = 404;

// For a status of HTTP or RTSP.
[[noreturn]] inline void throw_refusal(unsigned status, const Source& source) {
  std::string text = "The camera answers with status " + std::to_string(status) + ".";
  if (status == kUnauthorized) text = "The camera wants another login.";
  if (status == kNotFound) text = "The camera has nothing at this URL.";
  if (!source.user.empty() && (status == kUnauthorized || status == kForbidden)) throw LoginRefused(text);
  throw std::runtime_error(text);
}

}  // namespace cudaimage::server
