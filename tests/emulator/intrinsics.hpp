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
inline int __clzll(uint64_t value) { return std::countl_zero(value); }
inline int __popc(unsigned value) { return std::popcount(value); }
inline int __popcll(uint64_t value) { return std::popcount(value); }
inline int __ffs(unsigned value) { return value ? std::countr_zero(value) + 1 : 0; }
inline int __ffsll(uint64_t value) { return value ? std::countr_zero(value) + 1 : 0; }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(uint64_t{a} * b >> 32); }

inline unsigned __brev(unsigned value) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (value >> bit & 1) << (31 - bit);
  return reversed;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(emulator::join(low, high) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(emulator::join(low, high) << min(shift, 32U) >> 32);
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
inline unsigned __vimin3_u16x2(unsigned a, unsigned b, unsigned c) { return __vminu2(__vminu2(a, b), c); }
inline unsigned __vimax3_u16x2(unsigned a, unsigned b, unsigned c) { return __vmaxu2(__vmaxu2(a, b), c); }

inline unsigned __vcmpeq4(unsigned a, unsigned b) {
  return emulator::per_lane<uint8_t>(a, b, [](int x, int y) { return x == y ? 0xff : 0; });
}
inline unsigned __vabsdiffu4(unsigned a, unsigned b) {
  return emulator::per_lane<uint8_t>(a, b, [](int x, int y) { return std::abs(x - y); });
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
inline unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101U, 0U); }

inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline int __float2int_rn(float value) { return static_cast<int>(std::lrint(value)); }
inline float __fdividef(float a, float b) { return a / b; }
