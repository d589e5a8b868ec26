// What the kernels for progressive files are given, beside each scan's ScanJob.
#pragma once

#include "kernels/jpeg/decode/cuda/scan_job.hpp"
#include "kernels/jpeg/decode/progression.hpp"
#include "kernels/jpeg/decode/smoothing.hpp"

namespace cudaimage::jpeg {

// Where a block's data starts in an AC scan. The last stage decodes all scans of a block from these.
inline constexpr uint32_t kNoStart = ~0U;
inline constexpr uint32_t kInRun = 1U << 31;  // of a refinement: the block has only correction bits

// How far a refinement has come.
struct Progress {
  uint32_t blocks;
  BandState state;
  float rate;  // the bits that new coefficients took lately, for a block's weight
  // The next step writes the starts and masks of the segments whose path this one has found.
  uint32_t segments = 0, recorded_blocks = 0;
};

struct alignas(16) AcScan {
  const uint32_t* words;
  Interval* intervals;
  CodeTables tables;
  uint32_t* starts;  // for each block
  Mask* masks;       // of the component's coefficients that are not zero, for each block
  Band band;
  uint32_t piece_words, blocks, interval_blocks;
  int follows;  // the refinement before this one in its component, or -1

  CUDAIMAGE_HOST_DEVICE uint32_t blocks_of(uint32_t interval) const {
    return clamp(blocks - interval * interval_blocks, 0U, interval_blocks);
  }
  CUDAIMAGE_HOST_DEVICE BandReader reader(uint32_t interval, BandState state = {}) const {
    const Interval& own = intervals[interval];
    return {{words + size_t{own.first_piece} * piece_words, own.bits}, tables, band, state};
  }
  CUDAIMAGE_HOST_DEVICE bool is_read(uint32_t interval) const {
    return jpeg::is_read(intervals, interval, interval_blocks);
  }
};

// A refinement is taken in waves. Guesses start from each segment of a wave, and go on through a few more.
inline constexpr uint32_t kSegmentBlocks = 32, kWaveSegments = 64, kGuessedSegments = 4, kGuesses = 128;

// Intervals up to this length need no guesses: a thread takes each.
inline constexpr uint32_t kLongestLoneInterval = 512;

struct Wave {
  Progress progress[2];               // a step reads one, and writes the other
  BandState paths[2][kWaveSegments];  // likewise
  uint32_t arrivals;
  struct Anchor {
    uint32_t lowest_bit, highest_bit;  // of its guesses
    uint32_t corrections, weight;      // of the blocks before it in the wave
  } anchors[kWaveSegments];
  BandState states[kWaveSegments][kGuessedSegments + 1][kGuesses];  // at each boundary that a guess passes
};

// The refinements that take a step together: at most this many are under way.
inline constexpr int kMostRefinements = 16;

struct RefinementStep {
  AcScan scans[kMostRefinements];
  Wave* waves;
  int count;
  uint32_t parity;
  uint32_t segments_between_guesses;
  uint32_t* finished_blocks;  // for each scan, in pinned memory
  Findings* findings;
};

// A component's way from its scans to its samples.
struct ComponentOutput {
  ComponentView plane;
  DcPlane dc;
  uint32_t first_scan, end_scan;
  uint32_t blocks_across, blocks;
  Smoothing smoothing;
  uint16_t quant[kBlockSize];  // in zigzag order
};

struct ProgressiveOutput {
  const AcScan* scans;  // component by component, in the order of the file
  ComponentOutput components[kMaxComponents];
};

inline bool is_ac(const ScanLayout& layout) { return layout.scan.band.first > 0; }

inline uint32_t blocks_across(const Component& component) { return divide_up(component.width, kBlockSide); }

inline uint32_t block_count(const Component& component) {
  return blocks_across(component) * divide_up(component.height, kBlockSide);
}

// For Scratch::reserve_arrays.
template <class Visit>
void visit_component(const Frame& frame, int index, DcPlane& dc, Mask*& masks, Visit visit) {
  const Component& component = frame.components[index];
  dc.pitch = frame.mcus_across() * component.sampling_x;
  visit(dc.values, size_t(dc.pitch) * frame.mcus_down() * component.sampling_y);
  visit(masks, block_count(component));
}

inline ComponentOutput describe_component(const FileLayout& layout, int index, const ComponentView& plane,
                                          const DcPlane& dc, uint32_t first_scan, uint32_t end_scan) {
  const Component& component = layout.frame.components[index];
  ComponentOutput output{plane, dc, first_scan, end_scan, blocks_across(component), block_count(component),
                         {},    {}};
  std::ranges::copy(in_zigzag_order(layout.progress[index].quant), output.quant);
  return output;
}

// A DC scan, for a serial walk.
struct SerialDcScan {
  struct Unit {
    uint8_t component;  // in the scan
    uint8_t x, y, across, down;
  };

  const uint32_t* words;
  const Interval* intervals;
  CodeTables tables[kMaxComponents];
  DcPlane planes[kMaxComponents];
  int low_bit;
  bool refines;
  uint32_t mcus_across, mcu_count, mcus_in_interval, blocks_in_mcu;
  Unit units[kMaxBlocksInMcu];

  CUDAIMAGE_HOST_DEVICE int16_t& at(const Unit& unit, int column, int row) const {
    return planes[unit.component].at(column * unit.across + unit.x, row * unit.down + unit.y);
  }
};

inline constexpr uint32_t kSerialAcWarps = 8, kMostSerialAcScans = 32;

// All scans of a file. An AC scan's `follows` is the one before it in its component, of either kind.
struct SerialJob {
  const AcScan* ac_scans;
  const SerialDcScan* dc_scans;
  uint32_t ac_count, dc_count;
  Findings* findings;
};

struct DcScan {
  DcPlane planes[kMaxComponents];  // in the order of the scan
  Band band;
};

}  // namespace cudaimage::jpeg
