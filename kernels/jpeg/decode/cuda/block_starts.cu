// Walks the true path, a thread for each piece, and notes the bit at which each block starts.
#include "kernels/jpeg/decode/cuda/piece_walk.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

// A block takes the path from its tile's entry to the exit, which may lie far past the tile.
constexpr unsigned kMostThreads = 4 * kTilePieces;
constexpr uint32_t kUnknown = ~0U;

// Where the true path stands at the start of a piece.
struct Waypoint {
  uint32_t state;   // kUnknown if neither a node nor a footprint tells
  uint32_t blocks;  // since the tile's entry
};

struct PathMemory {
  Waypoint waypoints[kMostThreads];
  uint32_t true_nodes[kTilePieces];  // in the tile
};

__device__ uint32_t tile_piece() { return blockIdx.x * kTilePieces; }
__device__ uint32_t tile_node(const ScanJob& job) { return blockIdx.x * job.tile_nodes(); }

__device__ void trace_links(const ScanJob& job, uint32_t entry, const Link* links, PathMemory& path) {
  uint32_t blocks = 0;
  for (uint32_t node = entry - tile_node(job); node < job.tile_nodes();) {
    const Link link = links[node];
    path.true_nodes[node / job.piece_nodes] = node;
    path.waypoints[node / job.piece_nodes].blocks = blocks;
    blocks += link.blocks;
    node = link.node - tile_node(job);
  }
}

// The pieces that a link passes over have no true node, but its runner left footprints there.
__device__ void find_states(const ScanJob& job, uint32_t footprint_count, PathMemory& path) {
  if (threadIdx.x < kTilePieces && path.true_nodes[threadIdx.x] != kUnknown) {
    path.waypoints[threadIdx.x].state = job.candidates[tile_node(job) + path.true_nodes[threadIdx.x]];
  }
  for (uint32_t index = threadIdx.x; index < footprint_count; index += blockDim.x) {
    const Footprint footprint = job.footprints[size_t{blockIdx.x} * kTileFootprints + index];
    const uint32_t origin = footprint.node / job.piece_nodes;
    const uint32_t piece = origin + footprint.pieces_walked;
    if (path.true_nodes[origin] != footprint.node || piece >= blockDim.x) continue;
    path.waypoints[piece] = {footprint.state, path.waypoints[origin].blocks + footprint.blocks};
  }
}

// Walks from one waypoint to the next.
class StartFinder {
 public:
  __device__ StartFinder(const ScanJob& job, uint32_t piece)
      : job_(job),
        piece_(piece),
        index_(job.piece_intervals[piece]),
        interval_(job.intervals[index_]),
        starts_(job.starts_of(index_)) {
    block_count_ = job.mcus_of(index_) * job.blocks_in_mcu;
    block_ = job.entries[blockIdx.x].blocks - job.entries[interval_.first_piece / kTilePieces].blocks;
  }

  // Returns whether the piece has a waypoint.
  __device__ bool begin(const PathMemory& path) {
    const Waypoint own = path.waypoints[piece_ - tile_piece()];
    if (own.state == kUnknown) return false;
    state_ = WalkState::unpack(own.state);
    block_ += own.blocks;
    if (interval_.first_piece >= tile_piece())
      block_ -= path.waypoints[interval_.first_piece - tile_piece()].blocks;
    if (piece_ == interval_.first_piece) starts_[0] = 0;
    return true;
  }

  // Returns whether the next piece falls to this thread too.
  __device__ bool walk_piece(const WalkTables& tables, const PieceRows& rows, const PathMemory& path,
                             uint32_t exit_piece) {
    const uint32_t first_bit = (piece_ - interval_.first_piece) * job_.piece_bits();
    const uint32_t bits_left = interval_.bits - first_bit;
    const uint32_t first_block = block_;
    state_ = walk(job_, tables, rows.row(piece_), min(job_.piece_bits(), bits_left), state_,
                  [&](bool ends_block, uint32_t bit) {
                    block_ += ends_block;
                    if (ends_block & (block_ <= block_count_)) starts_[block_] = first_bit + bit;
                  });
    if (first_block < block_count_ && block_ >= block_count_ && starts_[block_count_] <= interval_.bits)
      job_.judge_end(interval_, starts_[block_count_]);
    if (bits_left <= job_.piece_bits()) finish_interval();
    const uint32_t next = ++piece_ - tile_piece();
    return piece_ < exit_piece && (next >= blockDim.x || path.waypoints[next].state == kUnknown);
  }

 private:
  __device__ void finish_interval() const {
    const bool ended_past_data = state_.coefficient == 0 && state_.bit > 0;
    const uint32_t whole_blocks = min(block_ - ended_past_data, block_count_);
    job_.intervals[index_].starts_found = whole_blocks + 1;
    if (!interval_.lost && whole_blocks < block_count_) job_.findings->add(Finding::CutShort);
  }

  const ScanJob& job_;
  uint32_t piece_;
  uint32_t index_;
  Interval interval_;
  uint32_t* starts_;
  uint32_t block_count_;
  uint32_t block_;  // the one that the walk is in, counted from the start of the interval
  WalkState state_{};
};

struct FindBlockStarts : Stage<kMostThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    __shared__ PathMemory path;
    const uint32_t piece_count = *job.piece_count;
    if (tile_piece() >= piece_count) return;
    const uint32_t entry = job.entries[blockIdx.x].node;
    const uint32_t footprint_count = job.footprint_counts[blockIdx.x];
    const bool is_last = tile_piece() + kTilePieces >= piece_count;
    const uint32_t exit_piece = is_last ? piece_count : job.entries[blockIdx.x + 1].node / job.piece_nodes;
    if (entry >= tile_node(job) + job.tile_nodes()) return;

    SharedMemory shared;
    const WalkTables tables(job, shared);
    PieceRows rows(job, shared, blockDim.x + kSlackPieces);
    rows.load(tile_piece(), exit_piece);
    Link* links = shared.take<Link>(job.tile_nodes());
    for (uint32_t node = threadIdx.x; node < job.tile_nodes(); node += blockDim.x)
      links[node] = job.links[tile_node(job) + node];
    path.waypoints[threadIdx.x].state = kUnknown;
    if (threadIdx.x < kTilePieces) path.true_nodes[threadIdx.x] = kUnknown;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) trace_links(job, entry, links, path);
    const bool has_piece = tile_piece() + threadIdx.x < exit_piece;
    StartFinder finder(job, tile_piece() + (has_piece ? threadIdx.x : 0));
    __syncthreads();
    find_states(job, footprint_count, path);
    __syncthreads();

    bool walking = has_piece && finder.begin(path);
    for (uint32_t window = tile_piece();;) {
      for (uint32_t round = 0; round < kSlackPieces && walking; ++round)
        walking = finder.walk_piece(tables, rows, path, exit_piece);
      if (!__syncthreads_or(walking)) return;
      rows.load(window += kSlackPieces, exit_piece);
      __syncthreads();
    }
  }
};

}  // namespace

void launch_block_indexing(Stream& stream, const ScanJob& job) {
  const uint32_t threads = job.piece_bits() > 512 ? kMostThreads / 2 : kMostThreads;
  const uint32_t shared_bytes =
      WalkTables::bytes_for(job) +
      SharedMemory::bytes_for<uint32_t>(PieceRows::words_for(job, threads + kSlackPieces)) +
      SharedMemory::bytes_for<Link>(job.tile_nodes());
  launch(stream, kernel_of<FindBlockStarts>(), {job.tile_capacity, threads, shared_bytes}, job);
}

}  // namespace cudaimage::jpeg
