#include "kernels/runtime/uncached_copy.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cudaimage {

#ifdef __x86_64__
namespace {

constexpr size_t kLine = 64;

// With SSE2's narrower stores, this takes a third longer.
[[gnu::target("avx2")]] void stream_lines(uint8_t* to, std::span<const uint8_t> from) {
  constexpr size_t kPage = 4096;  // the processor's own prefetch stops at the end of a page
  for (size_t at = 0; at < from.size(); at += kLine) {
    __builtin_prefetch(&from[std::min(at + kPage, from.size() - 1)], 0, 2);
    const auto* source = reinterpret_cast<const __m256i*>(&from[at]);
    auto* target = reinterpret_cast<__m256i*>(to + at);
    for (size_t part = 0; part < kLine / sizeof(__m256i); ++part)
      _mm256_stream_si256(target + part, _mm256_loadu_si256(source + part));
  }
}

// Returns how many bytes it has copied. The last part goes first: of a large file that was just read, only
// the end is still in the core's cache.
size_t stream_whole_lines(uint8_t* to, std::span<const uint8_t> from) {
  constexpr size_t kPartBytes = size_t{128} << 10;
  const size_t size = from.size() / kLine * kLine;
  for (size_t end = size; end > 0;) {
    const size_t begin = end - std::min(end, kPartBytes);
    stream_lines(to + begin, from.subspan(begin, end - begin));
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
  if (__builtin_cpu_supports("avx2")) copied = stream_whole_lines(to, from);
#endif
  std::ranges::copy(from.subspan(copied), to + copied);
}

}  // namespace cudaimage
