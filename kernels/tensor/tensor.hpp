// Fills the slots of a batch. They lie one after another, in the memory of the workspace's backend.
#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/interruption.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/tensor/settings.hpp"

namespace cudaimage::tensor {

// Files that one thread takes at a time: enough to share launches, and few enough to spread a batch.
inline constexpr int kSliceFiles = 32;
inline constexpr size_t kSliceBytes = size_t{8} << 20;

struct FileInput {
  std::span<const uint8_t> bytes;
  Variation variation{};
  std::string fault{};  // why there are no bytes
};

struct SlotReport {
  Geometry geometry{};
  std::string fault{};  // if any, the slot is zero
  bool cpu_fallback = false;
};

// Gives the pixels of Pillow's open().convert("RGB").resize(), and returns when the work is done. A damaged
// file is a fault. Throws Interrupted.
std::vector<SlotReport> fill_from_files(std::span<const FileInput> files, const Settings& settings,
                                        uint8_t* slots, Workspace& workspace);

// Only queues the work. The picture has one of kFilterFormats, and its alpha is ignored.
SlotReport fill_from_picture(const ImageView& picture, const Variation& variation, const Settings& settings,
                             uint8_t* slot, Workspace& workspace);

}  // namespace cudaimage::tensor
