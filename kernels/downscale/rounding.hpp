// From weighted sums to samples, in the same way on both backends.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "kernels/downscale/plan.hpp"

namespace cudaimage::scaling {

// Sum is uint32_t where that holds the whole weighted sum of a sample, else int64_t. The CPU also uses
// uint16_t.
template <class Sample, class Sum>
class Rounding {
 public:
  Rounding() = default;
  explicit Rounding(const PlanePlan& plane)
      : column_shift_(plane.rows.total == kFineTotal ? kFineColumnShift : 0),
        divisor_(static_cast<Unsigned>((plane.rows.total >> column_shift_) * plane.columns.total)),
        reciprocal_(std::numeric_limits<Unsigned>::max() / divisor_) {}

  // A sum down a column, as it is kept for the sum along the row.
  CUDAIMAGE_HOST_DEVICE int32_t column(Sum sum) const {
    return static_cast<int32_t>(std::is_signed_v<Sum> ? sum >> column_shift_ : sum);
  }

  // The quotient from the reciprocal is at most one short.
  CUDAIMAGE_HOST_DEVICE Sample sample(Sum sum) const {
    const Unsigned dividend = static_cast<Unsigned>(sum > 0 ? sum : 0) + divisor_ / 2;
    auto quotient = static_cast<Quotient>(Product{dividend} * reciprocal_ >> 8 * sizeof(Sum));
    quotient += static_cast<Unsigned>(dividend - quotient * divisor_) >= divisor_;
    return static_cast<Sample>(std::is_signed_v<Sum> && quotient > kWhite ? kWhite : quotient);
  }

 private:
  using Unsigned = std::make_unsigned_t<Sum>;
  using Quotient = std::conditional_t<sizeof(Sum) == 2, uint16_t, uint32_t>;
  using Product = std::conditional_t<sizeof(Sum) == 2, uint32_t,
                                     std::conditional_t<sizeof(Sum) == 4, uint64_t, unsigned __int128>>;

  static constexpr uint32_t kWhite = std::numeric_limits<Sample>::max();
  static constexpr int kFineColumnShift = 18;  // leaves 12 bits of fraction, and room for overshoot

  int column_shift_ = 0;
  Unsigned divisor_ = 1, reciprocal_ = 0;
};

// Calls make(Sample{}, Sum{}) with the types that the plan needs.
template <class Make>
auto with_sum_types(const Plan& plan, Make make) {
  const bool narrow = std::ranges::all_of(plan.planes, [&](const PlanePlan& plane) {
    // The GPU multiplies bytes by 16-bit weights.
    return plane.rows.total < 1 << 16 &&
           plane.rows.total * plane.columns.total <= int64_t{1} << (32 - 8 * plan.sample_bytes);
  });
  if (plan.sample_bytes == 1) return narrow ? make(uint8_t{}, uint32_t{}) : make(uint8_t{}, int64_t{});
  return narrow ? make(uint16_t{}, uint32_t{}) : make(uint16_t{}, int64_t{});
}

inline constexpr int kPillowHalf = 1 << (kPillowWeightBits - 1);

}  // namespace cudaimage::scaling
