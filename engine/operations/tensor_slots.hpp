// Fills the slots of a tensor. They lie one after another, in the memory of the device.
#pragma once

#include "engine/geometry/placement.hpp"
#include "engine/runtime/shared_device.hpp"
#include "kernels/jpeg/decode/decode.hpp"

namespace cudaimage::tensor {

// Files that one thread takes at a time: enough to share launches, and few enough to spread a batch.
inline constexpr size_t kSliceFiles = 32;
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

// Gives the pixels of Pillow's open().convert("RGB").resize(). Throws Interrupted.
class SlotFiller {
 public:
  // Does the work, but for the end of the progressive files: they take longest, on a stream of their own. The
  // bytes and `reports`, one for each file, stay until finish() has returned.
  SlotFiller(DevicePtr device, std::span<const FileInput> files, const Settings& settings, uint8_t* slots,
             std::span<SlotReport> reports, Waiting waiting = Waiting::Thrifty);
  SlotFiller(const SlotFiller&) = delete;
  SlotFiller& operator=(const SlotFiller&) = delete;
  ~SlotFiller();

  bool has_long_work() const { return long_round_.has_value(); }
  void finish();

 private:
  struct Picture {
    std::span<const uint8_t> bytes;
    jpeg::Header header;
    Orientation turn;
    Placement placement;
    size_t index;
    PooledBuffer rgb{};  // if the file's own planes will not do
  };

  // Files that are decoded together. Their pixels are bounded, and so is the memory.
  struct Round {
    Round(SlotFiller& owner, std::span<Picture> own, const Cost& cost);

    std::span<Picture> pictures;
    Scheduler::Ticket ticket;
    StreamLease lease;
    std::optional<jpeg::DecodeBatch> decoding;
  };

  Picture describe(const FileInput& file, size_t index) const;
  jpeg::DecodeTask task_for(Picture& picture) const;
  void run_rounds(std::span<Picture> pictures, std::optional<Round>& round);
  void finish(std::optional<Round>& round);
  uint8_t* slot(size_t index) const { return slots_ + index * settings_.slot_bytes(); }

  DevicePtr device_;
  Settings settings_;
  uint8_t* slots_;
  std::span<SlotReport> reports_;
  Waiting waiting_;
  std::vector<Picture> brief_, long_;
  std::optional<Round> long_round_;
};

// Only queues the work. The picture has one of kFilterFormats, and its alpha is ignored.
SlotReport fill_from_picture(const ImageView& picture, const Variation& variation, const Settings& settings,
                             uint8_t* slot, Workspace& workspace);

}  // namespace cudaimage::tensor
