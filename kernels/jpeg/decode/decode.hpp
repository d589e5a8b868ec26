#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/runtime/batch.hpp"
#include "kernels/runtime/interruption.hpp"

namespace cudaimage::jpeg {

// How a GPU goes about a file.
enum class Attempt {
  Quick,     // it trusts restart markers to be in order, and progressive scans to be sound
  Thorough,  // it treats any damage
  OnCpu,     // for scans that would keep it from other frames for too long
};

// What a GPU's work is cut for. More guesses finish one file sooner, and leave less room for others.
enum class Aim { Latency, Throughput };

struct DecodeSettings {
  Orientation turn = Orientation::Upright;
  bool scale_samples = true;  // shift them to the top bits of a wider format
  // Pinned saves a copy, and the file must then stay until the work is done.
  Memory file_memory = Memory::Pageable;
  Attempt attempt = Attempt::Quick;
  Aim aim = Aim::Latency;
  // For a camera. Unless the aim is Throughput, a kernel fetches the file: that saves the host a copy's call,
  // and costs the GPU more.
  bool spares_the_host = false;
  bool uses_graph = true;  // for frames of one size. Each new size would update all its nodes
};

// What follows the last block of a scan that shows no damage. If it is the end of the picture's own data, the
// blocks before it lie in the wrong places.
enum class Leftover { None, Bytes, Blocks };

struct DecodeReport {
  std::string damage;         // what is wrong with the scan; empty if nothing is
  bool cpu_fallback = false;  // an arithmetic file, or Attempt::OnCpu
  QuirkSet quirks{};          // those found past the header
  Leftover leftover = Leftover::None;
};

// Whatever the scans hold, every pixel is written: grey where data is missing.
struct DecodeTask {
  const Header* header;  // it and the file stay until the task is finished
  std::span<const uint8_t> file;
  // It has one of kOutputFormats, or of kDecoderFormats if the header can_be_deep(), and the picture's size
  // after the turn. YUV and grey keep the header's colorimetry, or have JFIF's after its `to_srgb`.
  std::optional<ImageView> output{};
  DecodeSettings settings{};
  // Queues what follows. It runs again for another attempt. Without an output it gets the file's own planes.
  // Its scratch memory does not keep its contents.
  std::function<void(const PlanarPicture&, Workspace&)> then{};
  std::optional<Rectangle> wanted{};  // without an output, the planes may then hold little more than this
};

// Queues the work. Unless Header::is_quick, it may wait for some of it. These throw Interrupted.
void start_decode(DecodeTask task, Workspace& workspace);

// Call once the stream has done the work. Returns nothing if it has queued more: wait, and call it again.
std::optional<DecodeReport> finish_decode(Workspace& workspace);

// Files of any kinds, which share their launches. A file whose work throws costs no other.
class DecodeBatch {
 public:
  struct Outcome {
    DecodeReport report{};
    std::exception_ptr failure{};
  };

  // Starts the work. `when_staged` may wait: until then, the files take hardly any device memory.
  DecodeBatch(std::vector<DecodeTask> tasks, Workspace& workspace,
              const std::function<void()>& when_staged = {});
  DecodeBatch(const DecodeBatch&) = delete;
  DecodeBatch& operator=(const DecodeBatch&) = delete;
  ~DecodeBatch();

  std::vector<Outcome> finish(Waiting waiting);

 private:
  template <class Step>
  void advance(Step step);

  Batch batch_;
  std::vector<Outcome> outcomes_;
  std::vector<size_t> unfinished_;
};

// One file, with the waits.
DecodeReport decode(const Header& header, std::span<const uint8_t> file, const ImageView& output,
                    const DecodeSettings& settings, Workspace& workspace);

}  // namespace cudaimage::jpeg
