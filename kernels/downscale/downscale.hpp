#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cudaimage/types.hpp"
#include "kernels/color/backdrop.hpp"
#include "kernels/color/bars.hpp"
#include "kernels/core/image.hpp"
#include "kernels/downscale/turn.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

struct DownscaleSettings {
  ScaleMethod method = ScaleMethod::Area;
  std::optional<Rectangle> source{};  // the part of the input to read, at any corner
  std::optional<Rectangle> target{};  // the part of the output that it fills, with bars on the chroma grid
  // Each field is a picture of its own. The source then starts on an even row, and the grid is twice as high.
  bool interlaced = false;
  Flips turn{};  // of the source, before it is scaled
  uint32_t bar_color = kOpaqueBlack;
  uint32_t background = kOpaqueWhite;  // under a picture with alpha, if the output has none
};

// Keeps the weights for the last few sizes. It serves any workspaces of one backend and context, for one
// thread at a time.
class Downscaler {
 public:
  // Scales by any ratio, up or down. The input has one of kFilterFormats. The output has the same format,
  // matrix and range, or any of kConverterFormats with any colorimetry. Throws std::invalid_argument for a
  // rectangle that is empty or outside its picture.
  void run(const ImageView& input, const ImageView& output, const DownscaleSettings& settings,
           Workspace& workspace);

 private:
  struct Prepared;

  void turn_and_scale(ImageView input, const Rectangle& area, const ImageView& output,
                      const DownscaleSettings& settings, Workspace& workspace);
  void scale_picture(const ImageView& input, const Rectangle& area, const ImageView& output,
                     const DownscaleSettings& settings, Workspace& workspace);
  void resample_with_alpha(const ImageView& input, const ImageView& output, ScaleMethod method,
                           Workspace& workspace);
  void resample(const ImageView& input, const Rectangle& area, const ImageView& output, ScaleMethod method,
                Workspace& workspace);

  std::vector<std::shared_ptr<Prepared>> recent_;  // the last one used comes first
};

// Scaling a chroma plane as a grey picture moves co-sited samples toward the centre of their luma pair, and
// beyond a halving they end up nearer to it. An output with the siting given here is scaled that way; for
// any other, chroma is moved to exactly where the output's colorimetry says.
constexpr bool stays_cosited(bool cosited, int source_length, int target_length) {
  return cosited && source_length <= int64_t{2} * target_length;
}

}  // namespace cudaimage
