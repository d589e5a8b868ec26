#include "kernels/runtime/uncached_copy.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cudaimage {

#ifdef __x86_64__
namespace {

// The processor prefetches within each page that is being read, so several at once hide more of the memory's
// delay. Prefetch instructions would only take buffers from the stores.
constexpr size_t kStrands = 4, kStepBytes = 128;

// With SSE2's narrower stores, this takes a third longer.
[[gnu::target("avx2")]] void stream_strands(uint8_t* to, std::span<const uint8_t> from) {
  const size_t strand_bytes = from.size() / kStrands;
  for (size_t step = 0; step < strand_bytes; step += kStepBytes) {
    for (size_t at = step; at < from.size(); at += strand_bytes) {
      const auto* source = reinterpret_cast<const __m256i*>(&from[at]);
      auto* target = reinterpret_cast<__m256i*>(to + at);
      for (size_t part = 0; part < kStepBytes / sizeof(__m256i); ++part)
        _mm256_stream_si256(target + part, _mm256_loadu_si256(source + part));
    }
  }
}

// Returns how many bytes it has copied. The last part goes first: of a large file that was just read, only
// the end is still in the core's cache.
size_t stream_whole_steps(uint8_t* to, std::span<const uint8_t> from) {
  constexpr size_t kPartBytes = size_t{256} << 10;
  const size_t size = from.size() - from.size() % (kStrands * kStepBytes);
  for (size_t end = size; end > 0;) {
    const size_t begin = end - std::min(end, kPartBytes);
    stream_strands(to + begin, from.subspan(begin, end - begin));
    end = begin;
  }
  _mm_sfence();
  return size;
}

}  // namespace
#endif

void copy_uncached(uint8_t* to, std::span<const uint8_t> from) {
  size_t copied = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) copied = stream_whole_steps(to, from);
#endif
  std::ranges::copy(from.subspan(copied), to + copied);
}

}  // namespace cudaimage
