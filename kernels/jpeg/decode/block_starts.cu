// Walks the true path, a thread for each of its nodes, and notes the bit at which each block starts.
#include "kernels/jpeg/decode/piece_walk.cuh"
#include "kernels/jpeg/decode/stages.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 256;  // more than the tile has pieces, to load sooner
constexpr uint32_t kWindowPieces = kTilePieces + kSlackPieces;
constexpr uint32_t kOffPath = ~0U;

// Leaves in `path` each piece's true node, with the blocks between the tile's entry and it.
__device__ void trace_path(const ScanJob& job, uint32_t entry, const Link* links, Link* path) {
  const uint32_t first_node = blockIdx.x * job.tile_nodes();
  uint32_t blocks = 0;
  for (uint32_t node = entry - first_node; node < job.tile_nodes();) {
    const Link link = links[node];
    path[node / job.hypotheses] = {node, blocks};
    blocks += link.blocks;
    node = link.node - first_node;
  }
}

// One node's share of the true path.
class StartFinder {
 public:
  __device__ StartFinder(const ScanJob& job, uint32_t piece)
      : job_(job),
        piece_(piece),
        end_piece_(piece),
        index_(job.piece_intervals[piece]),
        interval_(job.intervals[index_]) {
    const uint32_t first_mcu = index_ * job.mcus_in_interval;
    starts_ = job.starts_of(index_);
    block_count_ = min(job.mcus_in_interval, job.mcu_count - first_mcu) * job.blocks_in_mcu;
    const uint32_t first_tile = interval_.first_piece / kTilePieces;
    block_ = job.entries[blockIdx.x].blocks - job.entries[first_tile].blocks;
  }

  __device__ void begin(const Link* links, const Link* path) {
    const uint32_t first_piece = blockIdx.x * kTilePieces;
    const Link own = path[piece_ - first_piece];
    if (own.node == kOffPath) return;
    block_ += own.blocks;
    if (interval_.first_piece >= first_piece) block_ -= path[interval_.first_piece - first_piece].blocks;
    state_ = WalkState::unpack(job_.candidates[first_piece * job_.hypotheses + own.node]);
    end_piece_ = links[own.node].node / job_.hypotheses;
    if (piece_ == interval_.first_piece) starts_[0] = 0;
  }

  __device__ bool done() const { return piece_ == end_piece_; }

  __device__ void walk_piece(const CodeTables& tables, const PieceRows& rows) {
    const uint32_t first_bit = (piece_ - interval_.first_piece) * job_.piece_bits();
    const uint32_t bits_left = interval_.bits - first_bit;
    const uint32_t first_block = block_;
    state_ = walk(job_, tables, rows.row(piece_), min(job_.piece_bits(), bits_left), state_,
                  [&](bool ends_block, uint32_t bit) {
                    block_ += ends_block;
                    if (ends_block & (block_ <= block_count_)) starts_[block_] = first_bit + bit;
                  });
    ++piece_;
    if (first_block < block_count_ && block_ >= block_count_ && starts_[block_count_] <= interval_.bits) {
      judge_interval_end(job_.data_of(interval_), starts_[block_count_], *job_.findings);
    }
    if (bits_left <= job_.piece_bits()) finish_interval();
  }

 private:
  __device__ void finish_interval() const {
    const bool ended_past_data = state_.coefficient == 0 && state_.bit > 0;
    const uint32_t whole_blocks = min(block_ - ended_past_data, block_count_);
    job_.intervals[index_].starts_found = whole_blocks + 1;
    if (!interval_.lost && whole_blocks < block_count_) job_.findings->add(Finding::CutShort);
  }

  const ScanJob& job_;
  uint32_t piece_, end_piece_;
  uint32_t index_;
  Interval interval_;
  uint32_t* starts_;
  uint32_t block_count_;
  uint32_t block_;  // the one that the walk is in, counted from the start of the interval

  WalkState state_{};
};

__global__ void __launch_bounds__(kThreads) find_block_starts(const __grid_constant__ ScanJob job) {
  __shared__ Link path[kTilePieces];
  const uint32_t first_piece = blockIdx.x * kTilePieces;
  const uint32_t piece_count = *job.piece_count;
  if (first_piece >= piece_count) return;
  const uint32_t entry = job.entries[blockIdx.x].node;
  SharedMemory shared(job);
  PieceRows rows(job, shared, kWindowPieces);
  rows.load(first_piece, piece_count);
  Link* links = shared.take<Link>(job.tile_nodes());
  for (uint32_t node = threadIdx.x; node < job.tile_nodes(); node += kThreads) {
    links[node] = job.links[blockIdx.x * job.tile_nodes() + node];
  }
  if (threadIdx.x < kTilePieces) path[threadIdx.x].node = kOffPath;
  __syncthreads();

  if (threadIdx.x == kThreads - 1) trace_path(job, entry, links, path);
  const bool has_piece = threadIdx.x < kTilePieces && first_piece + threadIdx.x < piece_count;
  StartFinder finder(job, first_piece + (has_piece ? threadIdx.x : 0));
  __syncthreads();
  if (has_piece) finder.begin(links, path);
  for (uint32_t window = first_piece;;) {
    for (uint32_t round = 0; round < kSlackPieces && !finder.done(); ++round)
      finder.walk_piece(shared.tables(), rows);
    if (__syncthreads_and(finder.done())) return;
    rows.load(window += kSlackPieces, piece_count);
    __syncthreads();
  }
}

}  // namespace

void add_block_indexing(KernelChain& chain, const ScanJob& job) {
  const uint32_t shared_bytes = job.lookup_bytes() +
                                SharedMemory::bytes_for<uint32_t>(PieceRows::words_for(job, kWindowPieces)) +
                                SharedMemory::bytes_for<Link>(job.tile_nodes());
  chain.add(find_block_starts, {job.tile_capacity, kThreads, shared_bytes}, job);
}

}  // namespace cudaimage::jpeg
