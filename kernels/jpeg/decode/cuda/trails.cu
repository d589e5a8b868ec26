// Finds and links the candidates of a scan whose blocks hardly ever end early, in place of candidates.cu.
//
// There a guess is seldom true, and a walk goes far before it meets one. So here each scout leaves its state
// as a candidate of every piece that it reaches, and stops at the first trail that another has left.
// The time is that of the longest run in which no scout falls into step. More scouts hardly shorten it, and a
// whole warp walks it no faster; only better guesses help (block_signs.cuh).
#include "kernels/jpeg/decode/cuda/block_signs.cuh"
#include "kernels/jpeg/decode/cuda/links.cuh"
#include "kernels/jpeg/decode/cuda/piece_walk.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 192, kTileNodes = kTilePieces * kTrailNodes;
constexpr uint32_t kPieceBits = 1U << kTrailPieceShift, kPieceWords = kPieceBits / kWordBits;
constexpr uint32_t kRowWords = kPieceWords + 3;  // as in PieceRows
constexpr uint32_t kScouts = 3;                  // for each piece
constexpr int kSteps = 8;
constexpr uint32_t kNoNode = ~0U;

__device__ bool starts_interval(const ScanJob& job, uint32_t piece) {
  return piece == 0 || job.piece_intervals[piece] != job.piece_intervals[piece - 1];
}

struct ClearTrails : Stage<kTileNodes, 1> {
  __device__ static void run(const ScanJob& job) {
    const uint32_t node = blockIdx.x * kTileNodes + threadIdx.x, piece = node / kTrailNodes;
    const bool is_known = node % kTrailNodes == 0 && piece < *job.piece_count && starts_interval(job, piece);
    job.candidates[node] = is_known ? WalkState::at_block(job, 0).pack() : WalkState::kNone;
    if (threadIdx.x == 0) job.footprint_counts[blockIdx.x] = 0;
  }
};

// What a scout needs of a piece. It is fetched while the one before is walked.
struct Ahead {
  uint4 words[kPieceWords / 4];
  uint32_t next_word;
  uint4 candidates[kTrailNodes / 4];

  __device__ __forceinline__ void fetch_words(const ScanJob& job, uint32_t piece) {
    const uint32_t* data = job.words + size_t{piece} * kPieceWords;
#pragma unroll
    for (uint32_t part = 0; part < kPieceWords / 4; ++part)
      words[part] = __ldcg(reinterpret_cast<const uint4*>(data) + part);
    next_word = __ldcg(data + kPieceWords);
  }

  __device__ __forceinline__ void fetch_candidates(const ScanJob& job, uint32_t piece) {
#pragma unroll
    for (uint32_t part = 0; part < kTrailNodes / 4; ++part)
      candidates[part] = __ldcg(reinterpret_cast<const uint4*>(job.candidates + piece * kTrailNodes) + part);
  }

  __device__ __forceinline__ void put_words(uint32_t* row) const {
#pragma unroll
    for (uint32_t word = 0; word < kPieceWords; ++word) row[word] = part_of(words, word);
    row[kPieceWords] = next_word;
  }

  // The first node that had `state` or was free. They fill in order, and never change.
  __device__ __forceinline__ uint32_t first_place_for(uint32_t state) const {
    uint32_t place = kTrailNodes;
#pragma unroll
    for (uint32_t node = kTrailNodes; node-- > 0;) {
      if (part_of(candidates, node) == state || part_of(candidates, node) == WalkState::kNone) place = node;
    }
    return place;
  }

 private:
  __device__ __forceinline__ static uint32_t part_of(const uint4* vectors, uint32_t index) {
    const uint4& vector = vectors[index / 4];
    return index % 2 == 0 ? (index % 4 == 0 ? vector.x : vector.z) : (index % 4 == 1 ? vector.y : vector.w);
  }
};

// A scout's bid for a node. Its answer is needed only after the next piece.
struct Claim {
  uint32_t piece, place, state, blocks;
  uint32_t found;

  __device__ uint32_t node() const { return piece * kTrailNodes + place; }
  __device__ void bid(const ScanJob& job) {
    if (place < kTrailNodes) found = atomicCAS(job.candidates + node(), WalkState::kNone, state);
  }
};

struct Scout {
  uint32_t piece, end_piece;  // the latter of the interval
  WalkState state;
  uint32_t node, blocks;  // the last one that it has left, and since then

  // Without signs there are more trails than nodes, and those of walks that have gone some way are met
  // sooner.
  __device__ __forceinline__ void warm_up(const ScanJob& job, const WalkTables& tables, uint32_t* row) {
    constexpr uint32_t kPieces = 3;
    Ahead ahead;
    ahead.fetch_words(job, piece);
    for (uint32_t count = 0; count < kPieces && piece + 1 < end_piece; ++count) {
      ahead.put_words(row);
      ahead.fetch_words(job, ++piece);
      state = walk_in_groups<kSteps>(job, tables, row, kPieceBits, state, [](bool, uint32_t) {});
    }
  }

  // Returns whether it has further to go.
  __device__ __forceinline__ bool go(const ScanJob& job, const WalkTables& tables, uint32_t* row,
                                     uint32_t pieces) {
    Ahead ahead;
    ahead.fetch_words(job, piece);
    Claim claim{};
    for (uint32_t count = 0; count < pieces; ++count) {
      uint32_t passed = 0;
      if (++piece < end_piece) {
        ahead.put_words(row);
        ahead.fetch_words(job, piece);
        ahead.fetch_candidates(job, piece);
        state = walk_in_groups<kSteps>(job, tables, row, kPieceBits, state,
                                       [&](bool ends_block, uint32_t) { passed += ends_block; });
      }
      if (count > 0 && !settle(job, claim)) return false;
      if (piece == end_piece) return link_to(job, piece * kTrailNodes), false;
      claim = {piece, ahead.first_place_for(state.pack()), state.pack(), passed, 0};
      claim.bid(job);
    }
    return settle(job, claim);
  }

 private:
  __device__ void link_to(const ScanJob& job, uint32_t next) const {
    if (node != kNoNode) job.links[node] = {next, blocks};
  }

  // Returns whether the scout goes on. A piece whose nodes are all taken is passed over.
  __device__ __forceinline__ bool settle(const ScanJob& job, Claim claim) {
    blocks += claim.blocks;
    for (; claim.place < kTrailNodes; ++claim.place, claim.bid(job)) {
      if (claim.found != WalkState::kNone && claim.found != claim.state) continue;
      link_to(job, claim.node());
      node = claim.node();
      blocks = 0;
      return claim.found == WalkState::kNone;
    }
    return node != kNoNode;
  }
};

// Two scouts of a piece look for signs: of an MCU, and of its second component. The third always guesses,
// since a periodic scan repeats a false sign.
__device__ __forceinline__ Scout set_out(const ScanJob& job, const WalkTables& tables, uint32_t* row,
                                         uint32_t piece, uint32_t role, uint32_t piece_count,
                                         bool has_signs) {
  constexpr uint32_t kGoldenRatio = 0x9E3779B9;
  const uint32_t random = (piece * kScouts + role) * kGoldenRatio;
  Scout scout{piece, end_of_interval(job, piece, piece_count), WalkState::at_block(job, 0), kNoNode, 0};
  if (role == 0 && starts_interval(job, piece)) {
    scout.node = piece * kTrailNodes;
    return scout;
  }
  scout.state = WalkState::at_block(job, __umulhi(random, job.hypotheses));
  scout.state.bit = (role * kPieceBits + __umulhi(random << 8, kPieceBits)) / kScouts;
  if (!has_signs) {
    scout.warm_up(job, tables, row);
  } else if (role < 2) {
    Ahead ahead;
    ahead.fetch_words(job, piece);
    ahead.put_words(row);
    follow_block_sign(job, tables, row, role * job.components[0].blocks % job.hypotheses, scout.state);
  }
  return scout;
}

// The first blocks take the end of the scan, so that a scout finds trails ahead even where not all run at
// once. The scouts that are left are packed into whole warps again, at longer and longer distances.
struct BlazeTrails : Stage<kThreads, 4> {
  __device__ static void run(const ScanJob& job) {
    __shared__ uint32_t warp_totals[kThreads / kWarpSize], piece_count;
    if (threadIdx.x == 0) piece_count = *job.piece_count;
    SharedMemory shared;
    const WalkTables tables(job, shared);
    uint32_t* rows = shared.take<uint32_t>(kThreads * kRowWords);
    uint32_t* row = rows + threadIdx.x * kRowWords;
    auto* scouts = reinterpret_cast<Scout*>(rows);  // between walks: Turing has no room for both
    __syncthreads();
    const bool has_signs = codes_give_signs(tables, warp_totals);
    constexpr uint32_t kPieces = kThreads / kScouts;  // whole warps, so that each has one role
    const uint32_t role = threadIdx.x / kPieces, from_end = blockIdx.x * kPieces + threadIdx.x % kPieces;
    bool going = from_end < piece_count;
    Scout scout =
        going ? set_out(job, tables, row, piece_count - 1 - from_end, role, piece_count, has_signs) : Scout{};
    constexpr uint32_t kLongestWalk = kLongestWalkBits / kPieceBits;
    for (uint32_t walked = 0; walked < kLongestWalk;) {
      const uint32_t wanted = walked == 0 ? 2 : min(walked / 2, 64U);  // the first piece stops hardly any
      const uint32_t pieces = min(wanted, kLongestWalk - walked);
      going = going && scout.go(job, tables, row, pieces);
      walked += pieces;
      const BlockSum<uint32_t> left = block_sum(uint32_t{going}, warp_totals);
      if (going) scouts[left.before] = scout;
      if (__syncthreads_or(left.total == 0 || (threadIdx.x == 0 && __ldcg(job.piece_count) == 0))) return;
      going = threadIdx.x < left.total;
      if (going) scout = scouts[threadIdx.x];
      __syncthreads();
    }
    leave_to_the_cpu(job);
  }
};

struct FindTrailExits : Stage<kTileNodes, 1> {
  __device__ static void run(const ScanJob& job) {
    __shared__ Link links[kTileNodes];
    const uint32_t piece_count = *job.piece_count, node = blockIdx.x * kTileNodes + threadIdx.x;
    if (blockIdx.x * kTilePieces >= piece_count) return;
    // The last link leads to the piece after the scan, whose nodes are unused.
    if (job.candidates[node] == WalkState::kNone) job.links[node] = {(blockIdx.x + 1) * kTileNodes, 0};
    links[threadIdx.x] = job.links[node];
    find_tile_exits(job, links, end_of_interval(job, node / kTrailNodes, piece_count));
  }
};

}  // namespace

void launch_trail_search(Stream& stream, const ScanJob& job) {
  const uint32_t shared_bytes =
      WalkTables::bytes_for(job) + SharedMemory::bytes_for<uint32_t>(kThreads * kRowWords);
  launch(stream, kernel_of<ClearTrails>(), {job.tile_capacity, kTileNodes}, job);
  launch(stream, kernel_of<BlazeTrails>(),
         {divide_up(job.tile_capacity * kTilePieces * kScouts, kThreads), kThreads, shared_bytes}, job);
  launch(stream, kernel_of<FindTrailExits>(), {job.tile_capacity, kTileNodes}, job);
}

}  // namespace cudaimage::jpeg
