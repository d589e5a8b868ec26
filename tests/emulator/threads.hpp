// Thread indices, barriers, warp exchanges and atomics of emulated kernels.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

namespace emulator {

struct WarpValues {
  unsigned lanes;  // those that took part
  std::array<uint64_t, 32> values;
};

void* dynamic_shared_memory();
int lane();
void yield();

struct Votes {
  int yes, voters;
};
Votes meet_block(bool vote);

// Waits for the lanes of `mask`. The result holds until this thread's next call.
const WarpValues& meet_warp(unsigned mask, uint64_t value);

template <class T>
T shuffle(unsigned mask, T value, int source_lane) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, &meet_warp(mask, bits).values[source_lane], sizeof value);
  return value;
}

template <class Test>
unsigned lanes_where(unsigned mask, uint64_t value, Test test) {
  const WarpValues& warp = meet_warp(mask, value);
  unsigned lanes = 0;
  for (int index = 0; index < 32; ++index) lanes |= unsigned{test(warp.values[index])} << index;
  return lanes & warp.lanes;
}

template <class T>
T exchange(T* address, T value) {
  const T old = *address;
  *address = value;
  return old;
}

}  // namespace emulator

inline void __syncthreads() { emulator::meet_block(false); }
inline int __syncthreads_or(int vote) { return emulator::meet_block(vote != 0).yes != 0; }
inline int __syncthreads_count(int vote) { return emulator::meet_block(vote != 0).yes; }
inline void __syncwarp(unsigned mask = ~0U) { emulator::meet_warp(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __nanosleep(unsigned) { emulator::yield(); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width >= int(distance) ? lane - int(distance) : lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
  return emulator::shuffle(mask, value, emulator::lane() ^ flip);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulator::lanes_where(mask, vote != 0, [](uint64_t other) { return other != 0; });
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline unsigned __match_any_sync(unsigned mask, uint64_t value) {
  return emulator::lanes_where(mask, value, [value](uint64_t other) { return other == value; });
}

// Threads change only at the calls above, so plain operations are atomic.
template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return emulator::exchange(address, value);
}
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return emulator::exchange<T>(address, *address + value);
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomicExch(address, *address == expected ? value : *address);
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return emulator::exchange<T>(address, value < *address ? value : *address);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return emulator::exchange<T>(address, *address | value);
}

namespace emulator {

// mma.sync.m8n8k16 of signed by unsigned bytes: lane 4g + t holds bytes 4t to 4t+3 of row g of the one matrix
// and of column g of the other, and sums columns 2t and 2t+1 of row g. Sanitizers would only slow it down.
[[gnu::no_sanitize("address", "undefined")]] inline void mma_m8n8k16_s8_u8(int& left, int& right,
                                                                           uint32_t row_bytes,
                                                                           uint32_t column_bytes) {
  const auto* lanes =
      reinterpret_cast<const uint64_t*>(&meet_warp(~0U, uint64_t{column_bytes} << 32 | row_bytes).values);
  const uint64_t* row = lanes + lane() / 4 * 4;
  const uint64_t* columns = lanes + lane() % 4 * 8;
  for (int index = 0; index < 16; ++index) {
    const int shift = index % 4 * 8;
    const auto factor = static_cast<int8_t>(row[index / 4] >> shift);
    left += factor * static_cast<uint8_t>(columns[index / 4] >> (32 + shift));
    right += factor * static_cast<uint8_t>(columns[4 + index / 4] >> (32 + shift));
  }
}

}  // namespace emulator
