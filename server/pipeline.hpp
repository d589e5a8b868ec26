#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "server/counters.hpp"
#include "server/failures.hpp"
#include "server/http_source.hpp"
#include "server/rtsp_source.hpp"

namespace cudaimage::server {

// One connection to a camera: JPEG in; masked, denoised, scaled JPEG out. Every failure is a
// std::runtime_error whose text may be shown to viewers.
class Pipeline {
 public:
  // A streaming thread calls it with each frame, and with "cuda" or "cpu".
  using Receiver = std::function<void(std::span<const uint8_t> jpeg, const std::string& backend)>;

  Pipeline(const CameraSettings& settings, int gpu, Counters& counters, Receiver receiver);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  // Until the stop or a failure. A file starts again when it ends.
  void run(const std::stop_token& stop);

 private:
  GstElement* element(const char* name) const;
  void set_up_source();
  void set_up_mask();
  void watch_input();
  void take_input(GstPadProbeInfo* info);
  void take_output(GstSample* sample);
  void handle(GstMessage* message);
  [[noreturn]] void fail(GstMessage* message) const;
  [[noreturn]] void give_up() const;
  void collect_decoder_counts();
  void keep_cuda_context() const;

  const CameraSettings& settings_;
  const int gpu_;
  const bool live_;
  Counters& counters_;
  const Receiver receiver_;
  ObjectPtr<GstElement> pipeline_;
  std::optional<HttpSource> http_;
  std::optional<RtspSource> rtsp_;
  std::string backend_;
  std::atomic<Clock::time_point> last_output_;
  std::string last_fault_;
  Clock::time_point last_fault_time_;
  std::map<std::string, uint64_t> collected_;
};

}  // namespace cudaimage::server
