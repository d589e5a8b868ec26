// Lines as a user types them, through gst-launch-1.0.
#pragma once

#include <string>

#include "benchmarks/bench.hpp"

namespace cudaimage::bench {

// `source ! elements ! fakesink`, `copies` times in one process.
struct Line {
  std::string source;
  std::string elements;  // none for the source alone
  int frames;            // of each copy
  int copies = 1;
  int frames_a_buffer = 1;   // at the sink
  bool source_ends = false;  // by itself, after that many frames
};

std::string plain_file(const std::string& path);
std::string looped_file(const std::string& path);
std::string looped_photo_set(const Options& options, const std::string& name);

// From when every sink has its first frame, which takes the start-up out.
struct LineSpeed {
  double frames_a_second;  // of all copies
  double cpu_us_a_frame;   // of the whole process
};

// The medians of `runs` runs. Throws unless each of the plugin's elements took every frame on the chosen
// backend, and kept it there.
LineSpeed time_line(const Options& options, const Line& line, int runs);

// The picture that the main job gives its encoder.
test::Picture filtered_by_main_job(const std::string& backend, const test::Bytes& jpeg);

// Empty if that picture is the CPU backend's, and the job's file is what libjpeg-turbo makes of it.
std::string fault_in_main_job(const Options& options, const test::Bytes& jpeg);

}  // namespace cudaimage::bench
