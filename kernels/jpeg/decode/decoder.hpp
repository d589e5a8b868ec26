#pragma once

#include "kernels/jpeg/decode/cpu/scan_walker.hpp"
#include "kernels/jpeg/decode/cuda/gpu_planes.hpp"

namespace cudaimage::jpeg {

// Takes one file at a time to its planes, on the GPU or the CPU, and from there to the output.
class Decoder {
 public:
  explicit Decoder(Stream& stream) : stream_(stream) {}

  // The first two are start_decode(). The first sends the file on its way, and takes little device memory.
  void stage(DecodeTask task);
  void start(Workspace& workspace);
  std::optional<DecodeReport> finish(Workspace& workspace);

 private:
  void stage_attempt();
  // Whether the planes are made apart from the output, even those that are its own.
  bool copies_planes() const { return uses_the_cpu_ && (stream_.on_gpu() || layout_.frame.arithmetic); }
  Planes idct_targets();
  Planes planes_from_cpu();
  void write_output(Workspace& workspace);
  void convert(PlanarPicture picture, const ImageView& output);
  PlanarPicture apply_profile(PlanarPicture picture);

  Stream& stream_;
  DecodeTask task_{};
  FileLayout layout_;
  PlanarPicture picture_{};
  bool is_under_way_ = false, uses_the_cpu_ = false;
  bool output_is_due_ = false;  // after a long kernel
  std::optional<GpuPlanes> gpu_;
  std::unique_ptr<ScanWalker> walker_;
  Findings cpu_findings_;
  Scratch planes_{stream_}, host_planes_{stream_, Memory::Pinned};
  std::shared_ptr<const color::ProfileTable> uploaded_profile_;
  Scratch profile_words_{stream_}, narrowed_planes_{stream_}, srgb_planes_{stream_};
};

}  // namespace cudaimage::jpeg
