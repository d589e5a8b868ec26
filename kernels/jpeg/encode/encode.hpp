#pragma once

#include <span>

#include "kernels/color/backdrop.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

enum class Subsampling { Auto, Yuv420, Yuv422, Yuv444, Yuv411, Grey };

inline constexpr int kMaxRestartInterval = 65535;

struct EncodeSettings {
  int quality = 85;  // 0 to 100
  Subsampling subsampling = Subsampling::Auto;
  int restart_interval = 0;  // in MCUs
  bool optimize_huffman = false;
  bool progressive = false;            // libjpeg-turbo codes the entropy
  bool convert_color = true;           // to full-range BT.601; false takes the samples to be that already
  uint32_t background = kOpaqueWhite;  // under a picture with alpha
};

// What Subsampling::Auto means for a format: its own, or 4:2:0 for RGB.
Subsampling natural_subsampling(Format format);

// Starts encoding `image`, which has one of kEncoderFormats, on the workspace's stream. Its pixels must stay
// as they are until finish_encode returns. Throws std::invalid_argument for what JPEG cannot hold.
void start_encode(const ImageView& image, const EncodeSettings& settings, const Metadata& metadata,
                  Workspace& workspace);

// The whole file, valid until the next start_encode on this workspace. Call it once the stream has done the
// work of start_encode. A frame that outgrew the workspace's buffer is encoded again here, with a wait.
std::span<const uint8_t> finish_encode(Workspace& workspace);

}  // namespace cudaimage::jpeg
