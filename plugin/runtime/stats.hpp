#pragma once

#include <atomic>
#include <cstdint>

namespace cudaimage::plugin {

// An element's counters. Its frames share them, since a CPU map downstream counts at the producer.
struct Stats {
  std::atomic<uint64_t> frames, uploads, downloads;
  std::atomic<uint64_t> cpu_fallbacks;
  std::atomic<uint64_t> damaged, dropped, skipped;
  std::atomic<int> host_copies;  // of its frames, alive now
};

}  // namespace cudaimage::plugin
