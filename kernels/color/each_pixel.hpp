// For work that is written once for both backends, a pixel at a time.
#pragma once

#include "kernels/runtime/launch.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {

// A Job has `width`, `height` and convert_pixel(x, y). cuda/each_pixel.cu lists the kinds.
template <class Job>
void launch_pixel_job(Stream& stream, const Job& job);

template <class Job>
void run_pixel_job_on_cpu(const Job& job) {
  constexpr int kPixelsWorthAThread = 1 << 14;
  parallel_for(job.height, divide_up(kPixelsWorthAThread, job.width), [&](int begin, int end) {
    const Job own = job;  // which the stores cannot alias
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < own.width; ++x) own.convert_pixel(x, y);
    }
  });
}

template <class Job>
void run_pixel_job(const Job& job, Stream& stream) {
  if (!stream.on_gpu()) return run_pixel_job_on_cpu(job);
  launch_pixel_job(stream, job);
}

}  // namespace cudaimage::color
