#include "cudaimage/tensor.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "kernels/core/arguments.hpp"

namespace cudaimage::tensor {
namespace {

// No mean or deviation of samples from 0 to 1 comes near it.
constexpr float kLargestStatistic = 4;

std::array<float, 3> for_each_channel(const std::string& name, std::span<const double> numbers,
                                      size_t channels) {
  if (numbers.size() != 1 && numbers.size() != channels) {
    throw std::invalid_argument(name + " has " + std::to_string(numbers.size()) + " numbers, but takes one" +
                                (channels > 1 ? " or three" : " for grey"));
  }
  std::array<float, 3> result{};
  for (size_t index = 0; index < result.size(); ++index) {
    result[index] = static_cast<float>(numbers[index % numbers.size()]);
    if (!std::isfinite(result[index])) throw std::invalid_argument(name + " is not a finite number");
    if (std::abs(result[index]) > kLargestStatistic) {
      throw std::invalid_argument(
          name + " is on the scale of 255, but applies to samples from 0 to 1: divide mean and std by 255");
    }
  }
  return result;
}

}  // namespace

void Settings::check(size_t batch) const {
  if (fit == Fit::Contain)
    throw std::invalid_argument("a tensor's pictures have one size, so fit cannot be Contain");
  check_range("the width", width, 1, kMaxSide);
  check_range("the height", height, 1, kMaxSide);
  check_range("the shorter side", resize_short, 0, kMaxSide);
  if (resize_width != 0 || resize_height != 0) {
    for (const int side : {resize_width, resize_height}) check_range("a side of resize", side, 1, kMaxSide);
    if (resize_short > 0) throw std::invalid_argument("resize and resize_short exclude each other");
  }
  check_range("the version of Pillow", pillow, kOldestPillow, kNewestPillow);
  check_range("the batch", static_cast<int>(std::min<size_t>(batch, INT32_MAX)), 1, kMaxBatch);
  if (batch * slot_bytes() > kMaxBatchBytes) {
    throw std::invalid_argument("a batch of " + std::to_string(batch * slot_bytes() >> 20) +
                                " MiB is past the limit of " + std::to_string(kMaxBatchBytes >> 30) + " GiB");
  }
}

void Settings::normalise_by(std::span<const double> means, std::span<const double> deviations) {
  mean = for_each_channel("mean", means, channels());
  deviation = for_each_channel("std", deviations, channels());
  for (int index = 0; index < channels(); ++index) {
    if (deviation[index] == 0) throw std::invalid_argument("std is 0, and samples are divided by it");
    if (type == Type::Uint8 && (mean[index] != 0 || deviation[index] != 1))
      throw std::invalid_argument("mean and std need a float type: uint8 holds the samples as they are");
  }
}

}  // namespace cudaimage::tensor
