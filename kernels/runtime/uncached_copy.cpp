#include "kernels/runtime/uncached_copy.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <immintrin.h>
#include <cstring>
#include "kernels/runtime/tune.hpp"
#endif

namespace cudaimage {

__attribute__((target("avx512f"))) size_t nt512(uint8_t* to, std::span<const uint8_t> from) {
  size_t at = 0;
  for (; at + 64 <= from.size(); at += 64)
    _mm512_stream_si512((__m512i*)(to + at), _mm512_loadu_si512(&from[at]));
  return at;
}
__attribute__((target("avx2"))) size_t nt256(uint8_t* to, std::span<const uint8_t> from) {
  size_t at = 0;
  for (; at + 64 <= from.size(); at += 64) {
    _mm256_stream_si256((__m256i*)(to + at), _mm256_loadu_si256((const __m256i*)&from[at]));
    _mm256_stream_si256((__m256i*)(to + at + 32), _mm256_loadu_si256((const __m256i*)&from[at + 32]));
  }
  return at;
}

void copy_uncached(uint8_t* to, std::span<const uint8_t> from) {
  size_t at = 0;
  if (TUNE(COPY, 0) == 1) return (void)std::memcpy(to, from.data(), from.size());
  if (TUNE(COPY, 0) == 2) at = nt256(to, from);
  if (TUNE(COPY, 0) == 3) at = nt512(to, from);
#ifdef __SSE2__
  constexpr size_t kLine = 64, kPage = 4096;  // the processor's own prefetch stops at the end of a page
  for (; at + kLine <= from.size(); at += kLine) {
    __builtin_prefetch(&from[std::min(at + kPage, from.size() - 1)], 0, 2);
    const auto* source = reinterpret_cast<const __m128i*>(&from[at]);
    auto* target = reinterpret_cast<__m128i*>(to + at);
    for (size_t part = 0; part < kLine / sizeof(__m128i); ++part)
      _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
  }
  _mm_sfence();
#endif
  std::ranges::copy(from.subspan(at), to + at);
}

}  // namespace cudaimage
