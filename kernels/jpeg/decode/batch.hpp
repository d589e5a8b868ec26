#pragma once

#include <deque>

#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/jpeg/decode/cuda/scan_planner.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

// Decodes many files to their planes on a GPU, with one copy and one launch a stage for all of them.
class BatchDecoder {
 public:
  static constexpr size_t kMostFiles = 64;

  struct File {
    const Header* header;
    ByteSpan bytes;
  };

  // Sequential 8-bit files, which are nearly all that there are.
  static bool takes(const Header& header) { return header.is_quick && !header.has_deep_planes; }

  explicit BatchDecoder(Stream& stream);

  // Queues the work, whose memory comes from `arena`. The last batch must be done.
  void start(std::span<const File> files, Arena& arena);

  // Where the file's picture will be. Nothing if it has several scans: decode() takes those.
  const std::optional<PlanarPicture>& picture(size_t index) const { return slots_[index].picture; }

  // Once the stream has done the work. A `next_attempt` is for decode().
  DecodeReport report(size_t index) const;

 private:
  struct Slot {
    ScanPlanner planner;
    FileLayout layout{};
    KernelChain chain{};
    std::optional<PlanarPicture> picture{};
  };

  std::vector<const uint8_t*> upload(std::span<const File> files, Arena& arena);
  Findings& findings(size_t index) const { return findings_.as<Findings>()[index]; }

  Stream& stream_;
  PooledBuffer variables_;
  Scratch findings_{stream_, Memory::Pinned, kMostFiles * sizeof(Findings)};
  std::deque<Slot> slots_;
};

}  // namespace cudaimage::jpeg
