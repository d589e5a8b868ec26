#include "kernels/runtime/uncached_copy.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace cudaimage {

void copy_uncached(uint8_t* to, std::span<const uint8_t> from) {
  size_t at = 0;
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
