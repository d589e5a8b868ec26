// Each process of T.81 on the CPU. They fill `planes`, in host memory, and return what they find in the data.
#pragma once

#include "kernels/jpeg/decode/cpu/scan_walker.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/planes.hpp"

namespace cudaimage::jpeg {

struct CpuJob {
  const FileLayout& layout;
  ByteSpan file;
  Planes planes;
};

// Picks among the rest.
Findings decode_planes_on_cpu(const CpuJob& job, ScanWalker& walker, MemoryPool& pool);

Findings decode_sequential(const CpuJob& job, ScanWalker& walker);
Findings decode_progressive(const CpuJob& job, MemoryPool& pool);
Findings decode_lossless(const CpuJob& job, ScanWalker& walker);

}  // namespace cudaimage::jpeg
