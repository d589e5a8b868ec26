#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "server/decoding.hpp"
#include "server/failures.hpp"
#include "server/http_source.hpp"
#include "server/rtsp_source.hpp"

namespace cudaimage::server {

// How a camera's frames are made. It stays the same for many.
struct Making {
  std::string backend, codec, decoder;
  int width = 0, height = 0;  // of the camera's whole picture, upright
};

// One connection to a camera: its video in; masked, denoised, scaled JPEG out. Every failure is a
// std::runtime_error whose text may be shown to viewers.
class Pipeline {
 public:
  struct Receiver {
    // On a streaming thread. `whole` is masked and denoised, and not yet cropped, turned or scaled.
    std::function<void(std::span<const uint8_t> jpeg, const SharedSample& whole,
                       std::shared_ptr<const Making>)>
        frame;
    std::function<void(bool is_active)> motion;
  };

  Pipeline(const CameraSettings& settings, int gpu, bool may_use_nvdec, Counters& counters,
           Receiver receiver);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  // Until the stop or a failure. A file starts again when it ends.
  void run(const std::stop_token& stop);

 private:
  GstElement* element(const char* name) const { return child_of(pipeline_.get(), name); }
  void set_up_source();
  GstPadProbeReturn on_masked_frame(GstPadProbeInfo* info);
  GstPadProbeReturn on_whole_frame(GstPadProbeInfo* info);
  void note_size(int width, int height);
  void take_output(GstSample* sample);
  bool is_overdue() const;
  void handle(GstMessage* message);
  [[noreturn]] void fail(GstMessage* message) const;
  [[noreturn]] void give_up() const;
  [[noreturn]] void blame_decoder() const;
  void collect_counts();

  const CameraSettings& settings_;
  const int gpu_;
  const bool live_;
  Counters& counters_;
  const Receiver receiver_;
  const ObjectPtr<GstElement> pipeline_;
  GstPad* const whole_pad_ = pad_of(element("scaler"), "sink");
  Decoding decoding_;
  std::optional<HttpSource> http_;
  std::optional<RtspSource> rtsp_;
  std::atomic<Clock::time_point> last_output_;
  std::string last_fault_;
  Clock::time_point last_fault_time_;
  std::map<std::string, uint64_t> collected_;

  // Of the frame that the encoder has. It takes one at a time, on the thread that brings it.
  SharedSample whole_;
  std::shared_ptr<const Making> making_;
};

}  // namespace cudaimage::server
