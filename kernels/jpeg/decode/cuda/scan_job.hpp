// What the kernels that decode one scan are given. docs/jpeg-decoding.md explains the method and its terms.
#pragma once

#include <type_traits>

#include "kernels/jpeg/decode/block_reader.hpp"
#include "kernels/jpeg/decode/planes.hpp"
#include "kernels/jpeg/decode/scan_codes.hpp"

namespace cudaimage::jpeg {

inline constexpr uint32_t kTilePieces = 64;

// A tile's runners may go this many pieces past its end before their block must load more.
inline constexpr uint32_t kSlackPieces = 8;

// For scans whose blocks hardly ever end early.
inline constexpr uint32_t kTrailPieceShift = 10, kTrailNodes = 16;

// No walk goes farther without meeting another: the CPU then takes the scan.
inline constexpr uint32_t kLongestWalkBits = 640 * 512;

// The kernels search a scan in stretches of this size, and take them in groups.
inline constexpr uint32_t kSearchedStretchBytes = 512;
inline constexpr uint32_t kGroupStretches = 8;

// One stretch to unstuff, with all that the kernels need to know of its interval. An empty interval has a
// task too.
struct UnstuffTask {
  uint32_t source;       // in ScanJob::bytes
  uint32_t data_offset;  // in the interval
  uint32_t interval, first_piece;
  uint16_t size, data_bytes;
  bool in_use, starts_interval, ends_interval, lost;
};

// Every interval starts a new piece, and has at least one.
struct alignas(16) Interval {
  uint32_t first_piece;
  uint32_t bits;
  uint32_t lost;
  uint32_t starts_found;  // blocks that start within the data; if all are whole, one more than it has
};

// As in libjpeg, a lost interval is read as zeros if the data had not run out before it.
CUDAIMAGE_HOST_DEVICE bool is_read(const Interval* intervals, uint32_t index, uint32_t interval_blocks) {
  return !intervals[index].lost || (index > 0 && intervals[index - 1].starts_found > interval_blocks);
}

// A node is one candidate of one piece: piece * piece_nodes + its number there.
struct alignas(8) Link {
  uint32_t node;
  uint32_t blocks;  // that end on the way there
};

// A runner's state at the start of a piece where it met no candidate. If its link is true, this lets another
// thread walk that piece. A tile keeps the first so many.
struct Footprint {
  uint16_t node;  // in the tile
  uint16_t pieces_walked;
  uint32_t state, blocks;
};
inline constexpr uint32_t kTileFootprints = 1024;

// What changes from frame to frame. It travels through memory, so that the graph needs no update.
struct alignas(16) ScanVariables {
  struct alignas(8) Corner {
    int x, y;
  };

  ComponentView planes[kMaxComponents];
  Corner corners[kMaxComponents];                          // the sample at which each plane begins
  alignas(16) uint16_t quant[kMaxComponents][kBlockSize];  // in zigzag order
  CodeStorage codes;
};

struct ComponentShape {
  uint32_t blocks_across, blocks;  // in one MCU
  uint32_t first_block;            // likewise
  uint32_t pair;
};

// What stays the same while a camera runs. It has no padding, since GraphCache compares its bytes.
struct ScanJob {
  const uint8_t* bytes;                   // the file from its first scan on
  const UnstuffTask* tasks;               // in pinned memory; null if the kernels search the scan
  const ScanVariables* pinned_variables;  // the first kernel copies them to `variables`
  Findings* findings;                     // in pinned memory
  Findings* requests;                     // likewise; for another Attempt

  ScanVariables* variables;
  uint32_t* stretch_summaries;
  uint32_t* group_summaries;
  uint32_t* piece_count;
  uint32_t* words;
  Interval* intervals;
  uint32_t* interval_ends;  // in `bytes`, if the kernels search for restart markers
  uint32_t* piece_intervals;
  uint32_t* candidates;  // for each node
  Link* links;           // for each node, the next one that its path meets
  Footprint* footprints;
  uint32_t* footprint_counts;  // for each tile
  Link* exits;                 // for each node, the first one outside its tile
  Link* entries;               // for each tile, the first true node in it or past it
  uint32_t* block_starts;      // for each interval, the bit at which each block starts and the last ends
  uint32_t* strip_states;  // a ticket counter, then a DC sum for each component of each strip; for a lossless
                           // scan, a counter and the progress of each band of rows

  uint32_t group_capacity, tile_capacity;
  uint32_t piece_shift;  // log2 of the bits in a piece
  uint32_t warm_up_bits;
  uint32_t block_end;           // the coefficients of a block; 1 where it is one symbol
  uint32_t multi_symbol_below;  // kMultiSymbolBelow, or 0 for none
  uint32_t piece_nodes;         // one for each hypothesis, or kTrailNodes
  uint32_t by_trails;           // and not by candidates.cu
  uint32_t pair_count;
  uint32_t hypotheses;     // blocks after which the sequence of table pairs repeats
  uint32_t pair_sequence;  // two bits for each of these blocks, the first lowest
  uint32_t mcus_across, mcu_count, mcus_in_interval, blocks_in_mcu;
  uint32_t strip_mcus, strip_count;
  uint32_t component_count;
  ComponentShape components[kMaxComponents];

  CUDAIMAGE_HOST_DEVICE uint32_t piece_bits() const { return 1U << piece_shift; }
  CUDAIMAGE_HOST_DEVICE uint32_t piece_words() const { return piece_bits() / kWordBits; }
  CUDAIMAGE_HOST_DEVICE uint32_t tile_nodes() const { return kTilePieces * piece_nodes; }
  CUDAIMAGE_HOST_DEVICE uint32_t lookup_bytes() const {
    return pair_count * CodeTables::kPairEntries * sizeof(uint16_t);
  }
  CUDAIMAGE_HOST_DEVICE uint32_t strip_state_count() const { return 1 + strip_count * component_count; }

  CUDAIMAGE_HOST_DEVICE uint32_t interval_count() const { return divide_up(mcu_count, mcus_in_interval); }
  CUDAIMAGE_HOST_DEVICE uint32_t mcus_of(uint32_t interval) const {
    return clamp(mcu_count - interval * mcus_in_interval, 0U, mcus_in_interval);
  }
  CUDAIMAGE_HOST_DEVICE bool is_read(uint32_t interval) const {
    return jpeg::is_read(intervals, interval, mcus_in_interval * blocks_in_mcu);
  }

  struct Place {
    int x, y;  // in blocks
  };

  // `block` counts among those of the component in the MCU.
  CUDAIMAGE_HOST_DEVICE Place place_of(const ComponentShape& shape, uint32_t mcu, uint32_t block) const {
    return {static_cast<int>(mcu % mcus_across * shape.blocks_across + block % shape.blocks_across),
            static_cast<int>((mcu / mcus_across * shape.blocks + block) / shape.blocks_across)};
  }

  struct LoneSymbol {
    Symbol symbol;
    uint32_t window;
  };

  // Of a block that is one symbol, once the starts are known.
  CUDAIMAGE_HOST_DEVICE LoneSymbol lone_symbol(uint32_t interval, uint32_t block, uint32_t pair) const {
    const Interval& own = intervals[interval];
    const uint32_t window = block < own.starts_found ? data_of(own).window(starts_of(interval)[block]) : 0;
    return {variables->codes.tables().find(CodeTables::dc_table(pair), window), window};
  }

  CUDAIMAGE_HOST_DEVICE void judge_end(const Interval& interval, uint32_t end_of_blocks) const {
    judge_interval_end(data_of(interval), end_of_blocks, *findings, variables->codes.tables(),
                       {multi_symbol_below > 0 ? hypotheses : 0, pair_sequence});
  }

  CUDAIMAGE_HOST_DEVICE uint32_t* starts_of(uint32_t interval) const {
    return block_starts + size_t{interval} * (mcus_in_interval * blocks_in_mcu + 1);
  }
  CUDAIMAGE_HOST_DEVICE uint32_t pieces_for(uint32_t bits) const {
    return bits == 0 ? 1 : ((bits - 1) >> piece_shift) + 1;
  }
  CUDAIMAGE_HOST_DEVICE uint32_t* piece_data(uint32_t piece) const {
    return words + size_t{piece} * piece_words();
  }
  CUDAIMAGE_HOST_DEVICE IntervalData data_of(const Interval& interval) const {
    return {piece_data(interval.first_piece), interval.bits};
  }
};
static_assert(std::has_unique_object_representations_v<ScanJob>);

}  // namespace cudaimage::jpeg
