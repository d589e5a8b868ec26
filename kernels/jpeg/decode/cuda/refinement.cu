// Finds where each block's data starts in AC refinements, and which coefficients it makes nonzero.
//
// A symbol's length depends on its block's nonzero coefficients, so a walk must know its block, and cannot
// fall into step from just anywhere. But walks from one block and nearby bits soon merge. So from each
// segment of a wave, guesses start around the bit that the masks predict. The block that ends last then
// follows the true path from the wave's start: by a guess that it has met, or else by decoding a segment
// itself. The next launch records what lies on that path, beside its own guesses.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/band_walk.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr uint32_t kThreads = kGuesses;
constexpr uint32_t kGuessedBlocks = kGuessedSegments * kSegmentBlocks;
static_assert(kGuessedBlocks <= kThreads && kWaveSegments <= kThreads);
__device__ constexpr BandState dead() { return {~0U, 0}; }

// A lone walk reads these, which the whole thread block has decoded for it. No sound block is as long.
constexpr uint32_t kDecodedBits = 2048, kLongestStep = kThreads;

struct Guesses {
  uint32_t count;  // of distinct ones that live
  uint32_t place;  // among them, of the one that this thread began
};
constexpr uint32_t kNoPlace = 255;

struct WaveMemory {
  alignas(16) uint16_t lookup[kLookupEntries];
  BlockSteps steps[kGuessedBlocks];
  uint64_t warp_totals[kThreads / kWarpSize];
  BandState path[kWaveSegments + 1];
  uint32_t met[2];
  BandState guesses[kThreads];
  uint8_t twins[kThreads], new_places[kThreads];
  uint32_t place_totals[kThreads / kWarpSize];
  Decoded decoded[kDecodedBits + kLongestStep];
  uint32_t walked_blocks;
};

// About how many new coefficients a block gets, in arbitrary units.
__device__ uint32_t weight_of(uint32_t nonzero) {
  return nonzero == 0 ? 2 : 16 + 3 * min(nonzero, 4U) + nonzero / 2;
}

class Refiner {
 public:
  __device__ Refiner(const RefinementStep& step, WaveMemory& memory)
      : step_(step),
        scan_(step.scans[blockIdx.y]),
        wave_(step.waves[blockIdx.y]),
        memory_(memory),
        from_(wave_.progress[step.parity]),
        ready_(scan_.follows < 0 ? scan_.blocks
                                 : step.waves[scan_.follows].progress[step.parity].recorded_blocks) {}

  __device__ void take_step() {
    const bool records = blockIdx.x == gridDim.x - 1, waits = from_.blocks == ready_;
    if (waits && blockIdx.x == 0) stay();
    if (records ? from_.segments == 0 : waits) return;
    for (uint32_t index = threadIdx.x; index < sizeof memory_.lookup / (sizeof(uint4)); index += kThreads)
      reinterpret_cast<uint4*>(memory_.lookup)[index] =
          reinterpret_cast<const uint4*>(scan_.tables.lookups)[index];
    if (records) return record_path();
    if (scan_.interval_blocks <= kLongestLoneInterval) return take_intervals();

    interval_ = from_.blocks / scan_.interval_blocks;
    interval_end_ = interval_ * scan_.interval_blocks + scan_.blocks_of(interval_);
    const uint32_t available = ready_ >= interval_end_
                                   ? interval_end_ - from_.blocks
                                   : (ready_ - from_.blocks) / kSegmentBlocks * kSegmentBlocks;
    end_ = from_.blocks + min(available, kWaveSegments * kSegmentBlocks);
    segments_ = divide_up(end_ - from_.blocks, kSegmentBlocks);
    if (blockIdx.x < segments_) guess();
    if (is_last_team()) follow_path();
  }

 private:
  __device__ BandReader reader(uint32_t interval, BandState state) const {
    BandReader own = scan_.reader(interval, state);
    own.tables.lookups = memory_.lookup;
    return own;
  }

  // All thread blocks but the one that records.
  __device__ static uint32_t teams() { return gridDim.x - 1; }

  __device__ bool is_last_team() const {
    if (!arrives_last(wave_.arrivals, teams())) return false;
    wave_.arrivals = 0;
    return true;
  }

  __device__ void publish(const Progress& progress) const {
    if (threadIdx.x > 0) return;
    wave_.progress[step_.parity ^ 1] = progress;
    step_.finished_blocks[blockIdx.y] = progress.recorded_blocks;
  }

  // With nothing to record on the way.
  __device__ void skip_to(uint32_t block, BandState state) const {
    publish({block, state, from_.rate, 0, block});
  }
  __device__ void stay() const { skip_to(from_.blocks, from_.state); }

  // Returns the block in which the data runs out, or `end`.
  __device__ uint32_t record(BandReader& own, uint32_t block, uint32_t end) const {
    for (Mask next = scan_.masks[block]; block < end; ++block) {
      const Mask nonzero = next;
      next = scan_.masks[min(block + 1, end - 1)];
      Mask grown = nonzero;
      scan_.starts[block] = own.state.bit | (own.state.run > 0 ? kInRun : 0);
      own.read_refinement(
          nonzero, [](Mask, uint32_t) {}, [&](int index, int16_t) { grown |= Mask{1} << index; });
      scan_.masks[block] = grown;
      if (own.ran_out()) break;
    }
    if (own.corrupt) step_.findings->add(Finding::InvalidCode);
    return block;
  }

  __device__ void close_interval(const BandReader& own, uint32_t interval, uint32_t whole_blocks) const {
    if (whole_blocks == scan_.blocks_of(interval)) own.judge_end(*step_.findings);
    scan_.intervals[interval].starts_found = whole_blocks + 1;
    if (!scan_.intervals[interval].lost && whole_blocks < scan_.blocks_of(interval))
      step_.findings->add(Finding::CutShort);
  }

  __device__ void record_interval(uint32_t interval) const {
    BandReader own = reader(interval, {});
    const uint32_t first = interval * scan_.interval_blocks;
    close_interval(own, interval, record(own, first, first + scan_.blocks_of(interval)) - first);
  }

  // Whether a lost interval is read depends on the one before, so those wait for the last block.
  __device__ void take_intervals() const {
    const uint32_t first = from_.blocks / scan_.interval_blocks;
    const uint32_t ready =
        ready_ == scan_.blocks ? divide_up(ready_, scan_.interval_blocks) : ready_ / scan_.interval_blocks;
    const uint32_t end = min(ready, first + teams() * kThreads);
    __syncthreads();
    const uint32_t own = first + threadIdx.x * teams() + blockIdx.x;
    if (own < end && !scan_.intervals[own].lost) record_interval(own);
    if (!is_last_team()) return;
    for (uint32_t interval = first + threadIdx.x; interval < end; interval += kThreads) {
      if (!scan_.intervals[interval].lost || interval == 0) continue;
      if (__ldcg(&scan_.intervals[interval - 1].starts_found) > scan_.interval_blocks)
        record_interval(interval);
    }
    skip_to(min(end * scan_.interval_blocks, scan_.blocks), {});
  }

  __device__ void describe_block(uint32_t block) const {
    memory_.steps[threadIdx.x].describe(scan_.masks[min(block, end_ - 1)], scan_.band);
  }

  __device__ Wave::Anchor place_anchor(uint32_t block) const {
    uint64_t own = 0;
    for (uint32_t earlier = from_.blocks + threadIdx.x; earlier < block; earlier += kThreads) {
      const uint32_t nonzero = count_of(scan_.masks[earlier] & mask_of(scan_.band));
      own += uint64_t{weight_of(nonzero)} << 32 | nonzero;
    }
    const uint64_t sums = block_sum(own, memory_.warp_totals).total;
    const auto corrections = static_cast<uint32_t>(sums), weight = static_cast<uint32_t>(sums >> 32);
    const float expected = from_.rate * static_cast<float>(weight);
    const auto spread = static_cast<uint32_t>(0.3F * expected + 8 * sqrtf(expected));
    const uint32_t least = from_.state.bit + corrections, middle = least + static_cast<uint32_t>(expected);
    return {middle - min(spread, middle - least), middle + spread, corrections, weight};
  }

  __device__ void guess() const {
    const uint32_t first = from_.blocks + blockIdx.x * kSegmentBlocks;
    const bool sets_out = blockIdx.x % step_.segments_between_guesses == 0;
    if (sets_out && threadIdx.x < kGuessedBlocks) describe_block(first + threadIdx.x);
    const Wave::Anchor anchor = place_anchor(first);  // has a barrier
    if (threadIdx.x == 0) wave_.anchors[blockIdx.x] = anchor;
    const uint64_t width = anchor.highest_bit - anchor.lowest_bit;
    BandState own{anchor.lowest_bit + static_cast<uint32_t>(width * threadIdx.x / kThreads),
                  blockIdx.x == 0 ? from_.state.run : 0};
    auto& states = wave_.states[blockIdx.x];
    if (!sets_out) {
      for (BandState* boundary : states) boundary[threadIdx.x] = dead();
      return;
    }
    Guesses guesses{kThreads, threadIdx.x};
    for (uint32_t segment = 0;; ++segment) {
      own = keep_distinct(own, guesses);
      states[segment][threadIdx.x] = guesses.place == kNoPlace ? dead() : memory_.guesses[guesses.place];
      if (segment == kGuessedSegments) return;
      const uint32_t begin = min(segment * kSegmentBlocks, end_ - first);
      if (threadIdx.x < guesses.count)
        own = skip_blocks(own, begin, min(begin + kSegmentBlocks, end_ - first));
    }
  }

  // Many guesses merge or die within a segment. This packs the rest into the first threads and into
  // `memory_.guesses`, and returns this thread's.
  __device__ BandState keep_distinct(BandState own, Guesses& guesses) const {
    __syncthreads();
    memory_.guesses[threadIdx.x] = own;
    __syncthreads();
    const bool lives = threadIdx.x < guesses.count && own != dead();
    uint32_t twin = threadIdx.x;  // the first with this state
    for (uint32_t other = lives ? threadIdx.x : 0; other-- > 0;) {
      if (memory_.guesses[other] == own) twin = other;
    }
    const bool kept = lives && twin == threadIdx.x;
    const BlockSum<uint32_t> places = block_sum(uint32_t{kept}, memory_.place_totals);  // has a barrier
    if (kept) memory_.guesses[places.before] = own;
    memory_.twins[threadIdx.x] = twin;
    memory_.new_places[threadIdx.x] = kept ? places.before : kNoPlace;
    __syncthreads();
    guesses = {places.total,
               guesses.place == kNoPlace ? kNoPlace : memory_.new_places[memory_.twins[guesses.place]]};
    return memory_.guesses[threadIdx.x];
  }

  // As read_refinement, but it dies at anything that a sound scan lacks, and at the rare codes that need a
  // search. Each round takes one symbol or one block of a run without a branch, so that no lane waits for
  // another's block to end.
  __device__ BandState skip_blocks(BandState state, uint32_t block, uint32_t end) const {
    const BandReader own = reader(interval_, {});
    uint32_t zero = 0, passed = 0;
    bool lives = state.bit <= own.data.bits;
    while (lives & (block < end)) {
      const BlockSteps& steps = memory_.steps[block];
      const uint32_t zeros = steps.zeros, last_zero = steps.last_zero, corrections = steps.corrections;
      const uint32_t* words = own.data.words + state.bit / kWordBits;
      const uint32_t window = bits_at(__ldg(words), __ldg(words + 1), state.bit);
      const Symbol symbol = own.tables.look_up(0, window);
      const bool in_run = state.run > 0, ends = in_run | (symbol.advance() == Symbol::kEndOfBlock);
      zero += symbol.advance();
      const uint32_t before_zero = steps.corrections_before[zero % kBlockSize],
                     band_run = symbol.band_run(window);
      const uint32_t before = ends ? corrections : before_zero;
      state.bit += (in_run ? 0 : symbol.length()) + before - passed;
      state.run = (in_run ? state.run : (ends ? band_run : 1)) - 1;
      const bool is_sound = !symbol.none() & (symbol.advance() < Symbol::kWrongSize) & (zero <= zeros);
      lives = (ends | is_sound) & (state.bit <= own.data.bits);
      const bool moves_on = ends | (zero == last_zero);
      passed = moves_on ? 0 : before;
      zero = moves_on ? 0 : zero;
      block += moves_on;
    }
    return lives ? state : dead();
  }

  // Extends the path past `segment` by a guess that has met it. Returns by how many segments.
  __device__ uint32_t follow_guess(uint32_t segment, uint32_t round) const {
    const BandState state = memory_.path[segment];
    const auto load = [&](uint32_t anchor, uint32_t boundary, uint32_t guess) {
      return std::bit_cast<BandState>(
          __ldcg(reinterpret_cast<const unsigned long long*>(&wave_.states[anchor][boundary][guess])));
    };
    uint32_t found = ~0U;
#pragma unroll
    for (uint32_t back = kGuessedSegments; back-- > 0;) {
      const uint32_t anchor = segment - min(back, segment);
      const BandState here = load(anchor, back, threadIdx.x), next = load(anchor, back + 1, threadIdx.x);
      if (back <= segment && here == state && next != dead()) found = back * kThreads + threadIdx.x;
    }
    if (found != ~0U) atomicMin(&memory_.met[round % 2], found);
    __syncthreads();
    found = memory_.met[round % 2];
    memory_.met[(round + 1) % 2] = ~0U;
    if (found == ~0U) return 0;
    const uint32_t back = found / kThreads, boundary = back + 1 + threadIdx.x;
    const bool in_reach = boundary <= kGuessedSegments && segment + threadIdx.x < segments_;
    const BandState onward = in_reach ? load(segment - back, boundary, found % kThreads) : dead();
    if (onward != dead()) memory_.path[segment + 1 + threadIdx.x] = onward;
    return __syncthreads_count(onward != dead());
  }

  __device__ void decode_each_bit(uint32_t first_bit) const {
    const BandReader own = reader(interval_, {});
#pragma unroll 4
    for (uint32_t index = threadIdx.x; index < kDecodedBits; index += kThreads) {
      const uint32_t window = own.data.window(first_bit + index);
      memory_.decoded[index] = Decoded::of(own.tables.find(0, window), window);
    }
    memory_.decoded[kDecodedBits + threadIdx.x] = {Decoded::kUnknown, 0, 0};
  }

  __device__ void walk_segment(uint32_t segment) const {
    const uint32_t first = from_.blocks + segment * kSegmentBlocks, count = min(kSegmentBlocks, end_ - first);
    __syncthreads();
    BandState state = memory_.path[segment];
    if (threadIdx.x < count) describe_block(first + threadIdx.x);
    for (uint32_t block = 0; block < count;) {
      decode_each_bit(state.bit);
      __syncthreads();
      if (threadIdx.x == 0) {
        memory_.walked_blocks = walk_decoded<kDecodedBits>(memory_.decoded, state.bit, memory_.steps, state,
                                                           block, count, [](uint32_t, BandState) {});
        if (memory_.walked_blocks == block) {
          BandReader own = reader(interval_, state);
          for (; block < count && !own.ran_out(); ++block)
            own.read_refinement(
                scan_.masks[first + block], [](Mask, uint32_t) {}, [](int, int16_t) {});
          state = own.state;
          memory_.walked_blocks = count;
        }
        memory_.path[segment + 1] = state;
      }
      __syncthreads();
      block = memory_.walked_blocks;
      state = memory_.path[segment + 1];
    }
  }

  __device__ Wave::Anchor anchor_of(uint32_t segment) const {
    const Wave::Anchor& anchor = wave_.anchors[segment];
    return {__ldcg(&anchor.lowest_bit), __ldcg(&anchor.highest_bit), __ldcg(&anchor.corrections),
            __ldcg(&anchor.weight)};
  }

  // Returns how many segments it has passed. Once the guesses have lost the path, new ones are quicker than
  // walking on, and a bound on that keeps every launch short.
  __device__ uint32_t find_path(uint32_t bits) const {
    constexpr uint32_t kMostWalkedBits = 30'000, kMostLostBits = 5'000;
    uint32_t segment = 0;
    for (uint32_t round = 0, walked = 0, lost = 0; segment < segments_ && memory_.path[segment].bit <= bits;
         ++round) {
      if (const uint32_t passed = follow_guess(segment, round); passed > 0) {
        segment += passed;
        lost = 0;
        continue;
      }
      if (walked > kMostWalkedBits || lost > kMostLostBits) break;
      const uint32_t bit = memory_.path[segment].bit;
      const Wave::Anchor anchor = anchor_of(segment);
      walk_segment(segment++);
      walked += memory_.path[segment].bit - bit;
      if (bit < anchor.lowest_bit || bit > anchor.highest_bit) lost += memory_.path[segment].bit - bit;
    }
    return segment;
  }

  // From the later half of what was passed, since the next wave resembles that most.
  __device__ float new_rate(uint32_t passed) const {
    if (passed < 3) return from_.rate;
    const uint32_t first = (passed - 1) / 2, last = passed - 1;
    const Wave::Anchor earlier = anchor_of(first), later = anchor_of(last);
    const uint32_t bits =
        memory_.path[last].bit - memory_.path[first].bit - (later.corrections - earlier.corrections);
    return static_cast<float>(bits) / static_cast<float>(later.weight - earlier.weight);
  }

  __device__ void follow_path() const {
    // Whether a lost interval is read is known once the one before is recorded.
    if (segments_ == 0 || (scan_.intervals[interval_].lost && from_.segments > 0)) return stay();
    const uint32_t bits = scan_.intervals[interval_].bits;
    if (!scan_.is_read(interval_) || from_.state.bit > bits)
      return ready_ >= interval_end_ ? skip_to(interval_end_, {}) : skip_to(end_, from_.state);
    memory_.path[0] = from_.state;
    memory_.met[0] = ~0U;
    __syncthreads();
    const uint32_t passed = find_path(bits);
    const uint32_t end = min(from_.blocks + passed * kSegmentBlocks, end_);
    if (threadIdx.x < passed) wave_.paths[step_.parity ^ 1][threadIdx.x] = memory_.path[threadIdx.x];
    publish({end, end == interval_end_ ? BandState{} : memory_.path[passed], new_rate(passed), passed,
             from_.blocks});
  }

  // The segments are spread over the warps, whose lanes wait for each other's blocks.
  __device__ void record_path() const {
    __syncthreads();
    const uint32_t segment = threadIdx.x % kWarpSize * (kThreads / kWarpSize) + threadIdx.x / kWarpSize;
    if (segment >= from_.segments) return;
    const uint32_t interval = from_.recorded_blocks / scan_.interval_blocks,
                   interval_start = interval * scan_.interval_blocks;
    BandReader own = reader(interval, wave_.paths[step_.parity][segment]);
    const uint32_t first = from_.recorded_blocks + segment * kSegmentBlocks;
    const uint32_t stop = record(own, first, min(first + kSegmentBlocks, from_.blocks));
    if (own.ran_out() || stop - interval_start == scan_.blocks_of(interval))
      close_interval(own, interval, stop - interval_start);
  }

  const RefinementStep& step_;
  const AcScan& scan_;
  Wave& wave_;
  WaveMemory& memory_;
  const Progress from_;
  const uint32_t ready_;  // blocks whose masks are complete
  uint32_t interval_ = 0, interval_end_ = 0, end_ = 0, segments_ = 0;
};

struct RefineAc : Stage<kThreads> {
  static constexpr bool kBatches = false;

  __device__ static void run(const RefinementStep& step) {
    __shared__ WaveMemory memory;
    Refiner(step, memory).take_step();
  }
};

struct BeginRefinements : Stage<kMostRefinements> {
  static constexpr bool kBatches = false;

  __device__ static void run(const RefinementStep& step) {
    constexpr float kUsualRate = 1;
    Wave& wave = step.waves[threadIdx.x];
    wave.progress[0] = {0, {}, kUsualRate};
    wave.arrivals = 0;
  }
};

}  // namespace

void launch_refinement_start(Stream& stream, const RefinementStep& step) {
  launch(stream, kernel_of<BeginRefinements>(), {1, static_cast<unsigned>(step.count)}, step);
}

void launch_refinement_step(Stream& stream, const RefinementStep& step) {
  uint32_t segments = 1;
  for (int index = 0; index < step.count; ++index)
    segments = std::max(segments, divide_up(step.scans[index].blocks, kSegmentBlocks));
  launch(stream, kernel_of<RefineAc>(), {dim3(std::min(segments, kWaveSegments) + 1, step.count), kThreads},
         step);
}

}  // namespace cudaimage::jpeg
