// What the decoder's tests share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/elements/pipeline.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {

inline constexpr const char* kJpegCaps = "image/jpeg,framerate=25/1";

// Stamped: a camera's buffers, with timestamps. Unstamped: the same without, as from multifilesrc.
enum class Feed { Stamped, Unstamped };

inline std::string decoder_line(const std::string& properties = "", const std::string& format = "RGB",
                                Feed feed = Feed::Stamped) {
  return std::string("appsrc name=in") + (feed == Feed::Stamped ? "" : " format=bytes") +
         " ! cudajpegdec name=dec " + properties + (format.empty() ? "" : " ! video/x-raw,format=" + format) +
         " ! appsink name=out sync=false";
}

inline std::vector<SamplePtr> feed_buffers(Pipeline& pipeline, const std::vector<Bytes>& buffers,
                                           Feed feed = Feed::Stamped, const std::string& caps = kJpegCaps) {
  int index = 0;
  for (const Bytes& buffer : buffers)
    pipeline.push(to_buffer(buffer, feed == Feed::Stamped ? index++ : -1), caps);
  return pipeline.finish();
}

inline std::vector<Bytes> cut_into(const Bytes& stream, size_t size) {
  std::vector<Bytes> pieces;
  for (size_t at = 0; at < stream.size(); at += size) pieces.push_back(slice(stream, at, at + size));
  return pieces;
}

inline std::string differs_from_libjpeg(const SamplePtr& sample, const Bytes& file,
                                        Format format = Format::RGB) {
  return difference(to_picture(sample).view(), reference_decode(file, format).view());
}

inline bool corrupted(const SamplePtr& sample) {
  return GST_BUFFER_FLAG_IS_SET(gst_sample_get_buffer(sample.get()), GST_BUFFER_FLAG_CORRUPTED);
}

// Without the one that says that there is no GPU.
inline ptrdiff_t stream_warnings(const Pipeline& pipeline) {
  return std::ranges::count_if(pipeline.messages(GST_MESSAGE_WARNING), [](const MessagePtr& message) {
    g_autoptr(GError) warning = nullptr;
    gst_message_parse_warning(message.get(), &warning, nullptr);
    return warning->domain == GST_STREAM_ERROR;
  });
}

inline GstClockTime time_of(const SamplePtr& sample) { return gst_sample_get_buffer(sample.get())->pts; }

}  // namespace cudaimage::test
