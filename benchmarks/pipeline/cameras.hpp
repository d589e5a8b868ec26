// Live 30 Hz cameras in one process.
#pragma once

#include <chrono>

#include "benchmarks/bench.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::bench {

enum class Phases { Even, Random };

enum class CameraJob { MainJob, CameraLine };

struct Hardship {
  test::Bytes hard_file{};            // one more camera, which is not timed, sends it
  std::chrono::milliseconds stall{};  // no frame arrives for so long, once
  bool unaware_of_liveness = false;   // like souphttpsrc without is-live=true
  int async_depth = 0;                // the decoder's
};

// A delay counts from when the frame was due, so a late wake-up counts against us.
struct CameraFigures {
  int dropped = 0;      // by a camera whose pipeline fell behind, or on the way
  double delay_us = 0;  // the 99th percentile; a dropped frame counts as the length of the run
  double longest_delay_us = 0;
  double megabytes_each = 0;
  double percent_of_a_core_each = 0;
};

class Cameras {
 public:
  // Each camera repeats `footage`.
  Cameras(const Options& options, std::vector<test::Bytes> footage, CameraJob job = CameraJob::MainJob);

  // Throws if a frame of the main job comes out changed.
  CameraFigures run(int count, Phases phases, int timed_frames, const Hardship& hardship = {}) const;

 private:
  bool on_cuda_;
  const char* elements_;
  std::vector<test::Bytes> footage_;
  std::vector<test::Bytes> results_;  // none where a frame depends on those before
  plugin::QueryPtr context_;          // keeps the CUDA context and its kernels out of the cameras' memory
};

}  // namespace cudaimage::bench
