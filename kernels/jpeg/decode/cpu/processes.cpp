#include "kernels/jpeg/decode/cpu/processes.hpp"

#include "kernels/jpeg/decode/libjpeg_planes.hpp"

namespace cudaimage::jpeg {

Findings decode_planes_on_cpu(const CpuJob& job, ScanWalker& walker, MemoryPool& pool) {
  const Frame& frame = job.layout.frame;
  if (frame.arithmetic) return decode_with_libjpeg(job.layout, job.planes);
  if (frame.progressive) return decode_progressive(job, pool);
  return frame.lossless ? decode_lossless(job, walker) : decode_sequential(job, walker);
}

}  // namespace cudaimage::jpeg
