#pragma once

#include <span>

#include "cudaimage/options.hpp"
#include "kernels/color/backdrop.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

inline constexpr int kMaxRestartInterval = 65535;

// What Subsampling::Auto means for a format: its own, or 4:2:0 for RGB.
Subsampling natural_subsampling(Format format);

// The limits on the size and the choice of metadata are the caller's job.
// Starts encoding `image`, which has one of kEncoderFormats, on the workspace's stream. Its pixels must stay
// as they are until finish_encode returns. Throws std::invalid_argument for what JPEG cannot hold.
void start_encode(const ImageView& image, const EncodeOptions& settings, const Metadata& metadata,
                  Workspace& workspace);

// The whole file, valid until the next start_encode on this workspace. Call it once the stream has done the
// work of start_encode. A frame that outgrew the workspace's buffer is encoded again here, with a wait.
std::span<const uint8_t> finish_encode(Workspace& workspace);

}  // namespace cudaimage::jpeg
