#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/runtime/interruption.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage::jpeg {

// How a GPU goes about a file.
enum class Attempt {
  Quick,     // it trusts restart markers to be in order
  Thorough,  // the host looks at them first
  OnCpu,     // for scans that would keep it from other frames for too long
};

// What a GPU's work is cut for. More guesses finish one file sooner, and leave less room for others.
enum class Aim { Latency, Throughput };

struct DecodeOptions {
  Orientation turn = Orientation::Upright;
  bool scale_samples = true;  // shift them to the top bits of a wider format
  // Pinned saves a copy, and the file must then stay until the work is done.
  Memory file_memory = Memory::Pageable;
  Attempt attempt = Attempt::Quick;
  std::optional<Aim> aim{};  // by default Throughput, while the process has several files under way
  // For a camera. Unless the aim is Throughput, a kernel fetches the file: that saves the host a copy's call,
  // and costs the GPU more.
  bool spares_the_host = false;
};

// What follows the last block of a scan that shows no damage. If it is the end of the picture's own data, the
// blocks before it lie in the wrong places.
enum class Leftover { None, Bytes, Blocks };

struct DecodeReport {
  std::string damage;         // what is wrong with the scan; empty if nothing is
  bool cpu_fallback = false;  // an arithmetic file, or Attempt::OnCpu
  QuirkSet quirks{};          // those found past the header
  Leftover leftover = Leftover::None;
  // The output and the rest of this report mean nothing: start again with this. Files seldom need it.
  std::optional<Attempt> next_attempt{};
};

// Starts decoding `file`, whose header is `header`, on the workspace's stream. Whatever the scans hold, every
// pixel is written: grey where data is missing. Unless Header::is_quick, it returns only when most of the
// work is done. Throws Interrupted.
//
// `output` has one of kOutputFormats, or of kDecoderFormats if the header can_be_deep(), and the picture's
// size after the turn. YUV and grey keep the header's colorimetry, or have JFIF's after its `to_srgb`.
void start_decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                  const DecodeOptions& options, Workspace& workspace);

// Call once the stream has done the work of start_decode, and before the next one on this workspace.
DecodeReport finish_decode(Workspace& workspace);

// Both, with the waits and as many attempts as it takes.
DecodeReport decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                    DecodeOptions options, Workspace& workspace);

}  // namespace cudaimage::jpeg
