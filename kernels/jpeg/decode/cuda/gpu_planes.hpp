#pragma once

#include "kernels/jpeg/decode/cuda/serial_planner.hpp"
#include "kernels/jpeg/decode/cuda/speculative_planner.hpp"

namespace cudaimage::jpeg {

// Takes the Huffman scans of one file at a time to its planes.
class GpuPlanes {
 public:
  enum class Outcome { Queued, Pending };  // the planes are, or they wait for the findings

  explicit GpuPlanes(Stream& stream) : stream_(stream) {}

  // Call it before the host reads the layout, so that the file crosses the bus meanwhile.
  void begin(const DecodeTask& task);
  Outcome decode(const DecodeTask& task, const FileLayout& layout, const PlanarPicture& picture);
  // After Pending, once the stream has done that work and has not asked for another attempt.
  void write_walked_planes(const FileLayout& layout, const Planes& planes) {
    serial_.write_planes(layout, planes);
  }

  // What no kernel reads once the planes are written.
  Slice spent_scratch() const { return planners_.empty() ? Slice{} : planners_.back().scratch(); }

  Findings& findings() const { return *findings_.as<Findings>(); }

 private:
  void upload(const DecodeTask& task);

  Stream& stream_;
  std::deque<ScanPlanner> planners_;  // one for each scan of a file
  SerialPlanner serial_{stream_};
  SpeculativePlanner speculative_{stream_};
  Scratch findings_{stream_, Memory::Pinned, sizeof(Findings)};
  Scratch staging_{stream_, Memory::Pinned, 0, Purpose::Upload};
  Scratch bytes_{stream_, Memory::Device, 0, Purpose::Upload};
};

}  // namespace cudaimage::jpeg
