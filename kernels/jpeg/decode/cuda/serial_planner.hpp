#pragma once

#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/jpeg/decode/decode.hpp"

namespace cudaimage::jpeg {

// Whether a progressive file shows no damage so far, and serial_scans.cu would be quick enough for the aim.
bool suits_serial_walk(const FileLayout& layout, Aim aim);

// Prepares that kernel's work, and owns its memory. The host has searched the scans already, so it removes
// the stuffing as it stages them.
class SerialPlanner {
 public:
  explicit SerialPlanner(Stream& stream) : stream_(stream) {}

  void walk(const FileLayout& layout, ByteSpan file, Findings* findings);
  void write_planes(const FileLayout& layout, const Planes& planes);

 private:
  struct Table {
    alignas(16) uint16_t lookup[kLookupEntries];
    CodeSearch search;
  };

  // Where the next of each kind is staged.
  struct Staged {
    AcScan* ac_scans;
    SerialDcScan* dc_scans;
    Table* tables;
    Interval* intervals;
    uint32_t* words;
  };

  struct Data {
    const uint32_t* words;
    Interval* intervals;
  };

  template <class T>
  T* on_device(T* staged) const {
    return reinterpret_cast<T*>(uploaded_.data() + (reinterpret_cast<uint8_t*>(staged) - staging_.data()));
  }

  void reserve(const FileLayout& layout);
  CodeTables stage_table(const HuffmanSpec& spec, Coding coding);
  Data stage_data(const FileLayout& layout, const ScanLayout& scan, ByteSpan file);
  void stage_dc_scan(const Scan& scan, const Data& data);

  Stream& stream_;
  Scratch staging_{stream_, Memory::Pinned, 0, Purpose::Upload};
  Scratch uploaded_{stream_, Memory::Device, 0, Purpose::Upload};
  Scratch memory_{stream_};
  Staged next_{};
  std::array<DcPlane, kMaxComponents> dc_{};
  std::array<Mask*, kMaxComponents> masks_{};
  uint32_t* next_starts_ = nullptr;
  const AcScan* ac_scans_ = nullptr;
  std::array<uint32_t, kMaxComponents + 1> first_scans_{};  // of each component, and their end
};

}  // namespace cudaimage::jpeg
