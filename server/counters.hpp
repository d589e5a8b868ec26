#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace cudaimage::server {

using Counter = std::atomic<uint64_t>;

inline constexpr std::array kLatencyBounds{0.001, 0.002, 0.005, 0.01, 0.02,
                                           0.05,  0.1,   0.2,   0.5,  1.0};  // seconds

// Of one camera, over all its connections.
struct Counters {
  Counter skipped;      // for its rate
  Counter overloaded;   // dropped before the decoder
  Counter undecodable;  // dropped by it, or for lack of a key frame
  Counter withheld;     // dropped by the mask, for damage
  Counter damaged;
  Counter reconnections;
  Counter received_bytes, sent_bytes;
  Counter transfers;  // of raw frames between the host and a GPU
  Counter motion_events;
  Counter viewers;
  Counter missed_by_viewers;
  std::array<Counter, kLatencyBounds.size() + 1> latencies;  // frames up to each bound, and beyond the last
  Counter latency_nanoseconds;
};

}  // namespace cudaimage::server
