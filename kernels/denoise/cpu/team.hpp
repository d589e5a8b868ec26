#pragma once

#include <array>
#include <atomic>

#include "kernels/denoise/stage.hpp"

namespace cudaimage::denoising {

// One thread in place of a CUDA block.
template <int kThreads>
struct LoopTeam {
  template <class T>
  using Own = std::array<T, kThreads>;

  template <int kCount, class Step>
  __forceinline__ void each(Step step) const {
    for (int index = 0; index < kCount; ++index) step(index);
  }

  template <class Step>
  __forceinline__ void each_alone(Step step) const {
    each<kThreads>(step);
  }

  void add(unsigned& counter, unsigned amount) const {
    std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
  }

  unsigned settled(const unsigned& counter) const { return counter; }

  bool is_last(unsigned& arrivals, unsigned teams) const { return ++std::atomic_ref(arrivals) == teams; }
};

}  // namespace cudaimage::denoising
