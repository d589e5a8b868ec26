// Host twins of CUDA's arithmetic intrinsics.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace emulator {

// Applies `operation` to each pair of Lane-sized parts of two words.
template <class Lane, class Operation>
unsigned per_lane(unsigned a, unsigned b, Operation operation) {
  constexpr unsigned kBits = 8 * sizeof(Lane);
  unsigned result = 0;
  for (unsigned shift = 0; shift < 32; shift += kBits) {
    const int value = operation(int{static_cast<Lane>(a >> shift)}, int{static_cast<Lane>(b >> shift)});
    result |= (static_cast<unsigned>(value) & ((1U << kBits) - 1)) << shift;
  }
  return result;
}

inline constexpr auto kMin = [](int a, int b) { return a < b ? a : b; };
inline constexpr auto kMax = [](int a, int b) { return a > b ? a : b; };

inline uint64_t join(unsigned low, unsigned high) { return uint64_t{high} << 32 | low; }

}  // namespace emulator

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return b > a ? b : a;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T __ldcg(const T* address) {
  return *address;
}

inline int __clz(unsigned value) { return std::countl_zero(value); }
inline int __popc(unsigned value) { return std::popcount(value); }
inline int __ffs(unsigned value) { return value ? std::countr_zero(value) + 1 : 0; }
inline int __ffsll(long long value) { return value ? std::countr_zero(static_cast<uint64_t>(value)) + 1 : 0; }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(uint64_t{a} * b >> 32); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(emulator::join(low, high) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(emulator::join(low, high) >> (shift & 31));
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(emulator::join(low, high) >> min(shift, 32U));
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    result |= unsigned{static_cast<uint8_t>(emulator::join(low, high) >> 8 * (selector >> 4 * byte & 7))}
              << 8 * byte;
  }
  return result;
}

inline unsigned __vminu2(unsigned a, unsigned b) {
  return emulator::per_lane<uint16_t>(a, b, emulator::kMin);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
  return emulator::per_lane<uint16_t>(a, b, emulator::kMax);
}

inline unsigned __vabsdiffu4(unsigned a, unsigned b) {
  return emulator::per_lane<uint8_t>(a, b, [](int first, int second) { return std::abs(first - second); });
}
inline unsigned __vcmpgtu4(unsigned a, unsigned b) {
  return emulator::per_lane<uint8_t>(a, b, [](int first, int second) { return first > second ? -1 : 0; });
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}
inline unsigned __dp2a_lo(unsigned halves, unsigned bytes, unsigned sum) {
  return sum + (halves & 0xffff) * (bytes & 0xff) + (halves >> 16) * (bytes >> 8 & 0xff);
}
inline unsigned __dp2a_hi(unsigned halves, unsigned bytes, unsigned sum) {
  return __dp2a_lo(halves, bytes >> 16, sum);
}

inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
