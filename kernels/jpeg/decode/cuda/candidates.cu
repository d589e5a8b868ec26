// Finds candidates for the decoder's state at the start of each piece, and links each to a later one.
#include "kernels/jpeg/decode/cuda/links.cuh"
#include "kernels/jpeg/decode/cuda/piece_walk.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kMaxThreads = kTilePieces * kMaxBlocksInMcu;
constexpr uint32_t kWindowPieces = kTilePieces + kSlackPieces;

// How many bits before its piece a guess starts. In a periodic scan, guesses at equal distances could all
// fall into the same wrong cycle; so the distance varies, and now and then it is anything up to a piece.
__device__ uint32_t warm_up_bits(const ScanJob& job, uint32_t piece) {
  constexpr uint32_t kGoldenRatio = 0x9E3779B9, kPiecesBetweenFreeGuesses = 13;
  const uint32_t random = piece * kGoldenRatio;
  if (piece % kPiecesBetweenFreeGuesses == 0) return 1 + __umulhi(random, job.piece_bits());
  return job.warm_up_bits - __umulhi(random, kWordBits);
}

// Walks up to each piece from an arbitrary bit, once for each place in the MCU that the block there may have.
// Bit position and coefficient fall into step within a block or two; the place in the MCU would take dozens.
struct GuessCandidates : Stage<kMaxThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    const uint32_t first_piece = blockIdx.x * kTilePieces;
    const uint32_t piece_count = *job.piece_count;
    if (first_piece >= piece_count) return;
    SharedMemory shared;
    const WalkTables tables(job, shared);
    PieceRows rows(job, shared, kTilePieces);
    rows.load(first_piece, piece_count);

    // Each thread walks a piece of the tile, and so finds a candidate for the next.
    const uint32_t piece = first_piece + threadIdx.x / job.hypotheses + 1;
    const uint32_t hypothesis = threadIdx.x % job.hypotheses;
    const bool starts_interval =
        piece >= piece_count || job.piece_intervals[piece] != job.piece_intervals[piece - 1];
    __syncthreads();

    WalkState state = WalkState::at_block(job, hypothesis);
    const uint32_t at_interval_start = hypothesis == 0 ? state.pack() : WalkState::kNone;
    if (piece == 1) job.candidates[hypothesis] = at_interval_start;
    if (!starts_interval) {
      state.bit = job.piece_bits() - warm_up_bits(job, piece);
      state = walk(job, tables, rows.row(piece - 1), job.piece_bits(), state, [](bool, uint32_t) {});
    }
    job.candidates[piece * job.hypotheses + hypothesis] = starts_interval ? at_interval_start : state.pack();
  }
};

// A walk from a candidate that has not yet met a later one.
struct alignas(16) Runner {
  uint32_t node;  // in the tile
  uint32_t state;
  uint32_t blocks;
  uint32_t end_piece;  // of the interval
};

class TileLinker {
 public:
  static uint32_t shared_bytes(const ScanJob& job) {
    return WalkTables::bytes_for(job) +
           SharedMemory::bytes_for<uint32_t>(PieceRows::words_for(job, kWindowPieces)) +
           SharedMemory::bytes_for<uint32_t>(window_nodes(job)) +
           job.tile_nodes() * (sizeof(Runner) + sizeof(Link));
  }

  __device__ TileLinker(const ScanJob& job, uint32_t piece_count, uint32_t* runner_counts)
      : job_(job),
        first_piece_(blockIdx.x * kTilePieces),
        piece_count_(piece_count),
        tables_(job, shared_),
        rows_(job, shared_, kWindowPieces),
        candidates_(shared_.take<uint32_t>(window_nodes(job))),
        runners_(shared_.take<Runner>(job.tile_nodes())),
        links_(shared_.take<Link>(job.tile_nodes())),
        runner_counts_(runner_counts) {}

  // Few runners outlive each piece, so they are packed into whole warps again for the next.
  //
  // Returns false if that takes too long, as it can where no block ends early.
  __device__ bool link_nodes() {
    constexpr uint32_t kMostRounds = kLongestWalkBits / 512, kMostWalksOfANode = 128;
    const uint32_t most_walks = kMostWalksOfANode * max(job_.tile_nodes(), 4 * kTilePieces);
    if (threadIdx.x < 2) runner_counts_[threadIdx.x] = 0;
    load_window(first_piece_);
    end_piece_ = end_of_interval(job_, own_piece(), piece_count_);
    __syncthreads();
    start_runner();
    __syncthreads();
    for (uint32_t round = 0, walks = 0; runner_counts_[round % 2] > 0; ++round) {
      walks += runner_counts_[round % 2];
      if (round == kMostRounds || walks > most_walks) return false;
      const bool running = threadIdx.x < runner_counts_[round % 2];
      const Runner runner = running ? runners_[threadIdx.x] : Runner{};
      if (round > 0) leave_footprints(runner, round);
      if (threadIdx.x == 0) runner_counts_[(round + 1) % 2] = 0;
      if (round > 0 && round % kSlackPieces == 0) load_window(first_piece_ + round);
      __syncthreads();
      if (running) run_one_piece(runner, round);
      __syncthreads();
    }
    job_.links[first_node() + threadIdx.x] = links_[threadIdx.x];
    if (threadIdx.x == 0) job_.footprint_counts[blockIdx.x] = footprint_count_;
    return true;
  }

  __device__ void find_exits() const { find_tile_exits(job_, links_, end_piece_); }

 private:
  CUDAIMAGE_HOST_DEVICE static uint32_t window_nodes(const ScanJob& job) {
    return kWindowPieces * job.hypotheses;
  }
  __device__ uint32_t first_node() const { return first_piece_ * job_.hypotheses; }
  __device__ uint32_t own_piece() const { return first_piece_ + threadIdx.x / job_.hypotheses; }

  __device__ void load_window(uint32_t piece) {
    window_piece_ = piece;
    rows_.load(piece, piece_count_);
    for (uint32_t index = threadIdx.x; index < window_nodes(job_); index += blockDim.x) {
      const uint32_t node = piece * job_.hypotheses + index;
      candidates_[index] = node < piece_count_ * job_.hypotheses ? job_.candidates[node] : WalkState::kNone;
    }
  }

  // The first hypothesis of `piece` that has `state`, or one past the last.
  __device__ uint32_t find_candidate(uint32_t piece, uint32_t state) const {
    const uint32_t* candidates = candidates_ + (piece - window_piece_) * job_.hypotheses;
    uint32_t found = job_.hypotheses;
    for (uint32_t hypothesis = job_.hypotheses; hypothesis-- > 0;) {
      if (candidates[hypothesis] == state) found = hypothesis;
    }
    return found;
  }

  __device__ void enqueue(const Runner& runner, uint32_t round) {
    runners_[atomicAdd(&runner_counts_[round % 2], 1U)] = runner;
  }

  // No link leads to a candidate that repeats another, so it needs none of its own.
  __device__ void start_runner() {
    const uint32_t state = candidates_[threadIdx.x];
    links_[threadIdx.x] = {first_node() + job_.tile_nodes(), 0};
    if (state != WalkState::kNone && find_candidate(own_piece(), state) == threadIdx.x % job_.hypotheses) {
      enqueue({threadIdx.x, state, 0, end_piece_}, 0);
    }
  }

  __device__ void leave_footprints(const Runner& runner, uint32_t round) {
    const uint32_t index = footprint_count_ + threadIdx.x;
    footprint_count_ = min(footprint_count_ + runner_counts_[round % 2], kTileFootprints);
    if (index >= footprint_count_) return;
    job_.footprints[size_t{blockIdx.x} * kTileFootprints + index] = {uint16_t(runner.node), uint16_t(round),
                                                                     runner.state, runner.blocks};
  }

  __device__ void run_one_piece(Runner runner, uint32_t round) {
    const uint32_t piece = first_piece_ + runner.node / job_.hypotheses + round;
    uint32_t met = 0;  // every path meets the start of the next interval
    if (piece + 1 < runner.end_piece) {
      runner.state = walk(job_, tables_, rows_.row(piece), job_.piece_bits(), WalkState::unpack(runner.state),
                          [&](bool ends_block, uint32_t) { runner.blocks += ends_block; })
                         .pack();
      met = find_candidate(piece + 1, runner.state);
    }
    if (met < job_.hypotheses) {
      links_[runner.node] = {(piece + 1) * job_.hypotheses + met, runner.blocks};
    } else {
      enqueue(runner, round + 1);
    }
  }

  const ScanJob& job_;
  const uint32_t first_piece_, piece_count_;
  uint32_t window_piece_ = 0, end_piece_ = 0, footprint_count_ = 0;
  SharedMemory shared_;
  WalkTables tables_;
  PieceRows rows_;
  uint32_t* candidates_;
  Runner* runners_;
  Link* links_;
  uint32_t* runner_counts_;  // of this round and the next
};

struct LinkCandidates : Stage<kMaxThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    __shared__ uint32_t runner_counts[2];
    const uint32_t piece_count = *job.piece_count;
    if (__syncthreads_or(blockIdx.x * kTilePieces >= piece_count)) return;
    TileLinker linker(job, piece_count, runner_counts);
    if (linker.link_nodes()) return linker.find_exits();
    leave_to_the_cpu(job);
  }
};

}  // namespace

void launch_candidate_search(Stream& stream, const ScanJob& job) {
  const uint32_t guess_bytes =
      WalkTables::bytes_for(job) + SharedMemory::bytes_for<uint32_t>(PieceRows::words_for(job, kTilePieces));
  launch(stream, kernel_of<GuessCandidates>(), {job.tile_capacity, job.tile_nodes(), guess_bytes}, job);
  launch(stream, kernel_of<LinkCandidates>(),
         {job.tile_capacity, job.tile_nodes(), TileLinker::shared_bytes(job)}, job);
}

}  // namespace cudaimage::jpeg
