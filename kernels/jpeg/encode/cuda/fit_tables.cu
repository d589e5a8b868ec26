// The procedure of T.81, annex K.2, with libjpeg's choices among equal counts. A block fits one table, and a
// thread follows one symbol.
#include "kernels/jpeg/encode/cuda/optimize.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

constexpr int kReservedSymbol = kSymbolValues;  // takes the code of all ones, which no file may use
constexpr int kMaxLeaves = kFirstDcEntry + 1;
constexpr int kMaxDepth = 64;  // counts would have to pass the 64th Fibonacci number

// Orders the nodes of the tree by count, then the higher symbol first. A parent goes by the symbol of its
// lighter child. The lowest bits hold the node's number.
using Key = uint64_t;
constexpr int kFieldBits = 9;
constexpr Key kNodeMask = (1 << kFieldBits) - 1;
constexpr Key kSymbolMask = kNodeMask << kFieldBits;
constexpr Key kCountMask = ~(kSymbolMask | kNodeMask);
constexpr Key kNoKey = ~Key{0};

__device__ Key make_key(uint64_t count, int symbol_rank, int node) {
  return (count << kFieldBits | symbol_rank) << kFieldBits | node;
}

struct FitMemory {
  int leaf_count;
  Key keys[kMaxLeaves];  // by node
  Key leaves[kMaxLeaves + 1];
  Key parents[kMaxLeaves + 1];
  int parent_of[2 * kMaxLeaves];
  int codes_of_length[kMaxDepth];
  unsigned spec_words[sizeof(HuffmanSpec) / 4];
};

__device__ int rank_among(const Key* keys, int count, Key key) {
  int rank = 0;
#pragma unroll 4
  for (int index = 0; index < count; ++index) rank += keys[index] < key;
  return rank;
}

// Leaves and parents each wait in a sorted queue, so the lightest node is at the head of one.
__device__ void build_tree(FitMemory& memory) {
  const Key* leaf = memory.leaves;
  Key* parent = memory.parents;
  const auto take_lightest = [&] { return *leaf < *parent ? *leaf++ : *parent++; };
  const int leaf_count = memory.leaf_count;
  for (int made = 0; made < leaf_count - 1; ++made) {
    const int node = leaf_count + made;
    const Key lighter = take_lightest();
    const Key heavier = take_lightest();
    memory.parent_of[lighter & kNodeMask] = node;
    memory.parent_of[heavier & kNodeMask] = node;
    const Key joined = (lighter & ~kNodeMask) + (heavier & kCountMask) + node;
    Key* place = memory.parents + made;
    for (; place > parent && place[-1] > joined; --place) *place = place[-1];
    *place = joined;
  }
}

// Two of the longest codes give way: one moves up to their parent, and the other pairs with a shorter code.
__device__ void limit_lengths(int* codes_of_length, int longest) {
  for (int length = longest; length > kMaxCodeLength; --length) {
    while (codes_of_length[length] > 0) {
      int shorter = length - 2;
      while (codes_of_length[shorter] == 0) --shorter;
      codes_of_length[length] -= 2;
      codes_of_length[length - 1] += 1;
      codes_of_length[shorter + 1] += 2;
      codes_of_length[shorter] -= 1;
    }
  }
  --codes_of_length[min(longest, kMaxCodeLength)];  // the reserved one
}

// Sorts the symbols that occur. Returns this thread's node, or -1. The reserved symbol is node 0.
__device__ int plant_leaves(uint64_t count, FitMemory& memory) {
  if (threadIdx.x == 0) {
    memory.leaf_count = 1;
    memory.keys[0] = memory.leaves[0] = make_key(1, 0, 0);
  }
  if (threadIdx.x <= kMaxLeaves) memory.parents[threadIdx.x] = kNoKey;
  if (threadIdx.x > 0 && threadIdx.x <= kMaxLeaves) memory.leaves[threadIdx.x] = kNoKey;
  __syncthreads();
  const int node = count > 0 ? atomicAdd(&memory.leaf_count, 1) : -1;
  if (node >= 0) memory.keys[node] = make_key(count, kReservedSymbol - threadIdx.x, node);
  __syncthreads();
  if (node >= 0)
    memory.leaves[rank_among(memory.keys, memory.leaf_count, memory.keys[node])] = memory.keys[node];
  __syncthreads();
  return node;
}

__device__ int depth_of(int node, const FitMemory& memory) {
  const int root = 2 * memory.leaf_count - 2;
  int depth = 0;
  for (; node != root; node = memory.parent_of[node]) ++depth;
  return depth;
}

// Takes the count of symbol threadIdx.x, and returns its code if it has one.
__device__ __forceinline__ Code fit_table(uint64_t count, HuffmanSpec* written) {
  __shared__ FitMemory memory;
  HuffmanSpec& spec = *reinterpret_cast<HuffmanSpec*>(memory.spec_words);
  const int symbol = threadIdx.x;
  if (symbol < kMaxDepth) memory.codes_of_length[symbol] = 0;
  spec.symbols[symbol] = 0;

  const int node = plant_leaves(count, memory);
  if (threadIdx.x == 0) build_tree(memory);
  __syncthreads();

  // The file lists the symbols by their depth before the limit, then by value.
  if (node >= 0) {
    const int depth = depth_of(node, memory);
    atomicAdd(&memory.codes_of_length[depth], 1);
    memory.keys[node] = make_key(depth, symbol, node);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    ++memory.codes_of_length[depth_of(0, memory)];
    int longest = kMaxDepth - 1;
    while (memory.codes_of_length[longest] == 0) --longest;
    limit_lengths(memory.codes_of_length, longest);
    for (int length = 1; length <= kMaxCodeLength; ++length)
      spec.counts[length - 1] = memory.codes_of_length[length];
  }
  const int position = node >= 0 ? rank_among(memory.keys + 1, memory.leaf_count - 1, memory.keys[node]) : -1;
  if (node >= 0) spec.symbols[position] = symbol;
  __syncthreads();

  if (threadIdx.x < sizeof spec / 4)
    reinterpret_cast<unsigned*>(written)[threadIdx.x] = memory.spec_words[threadIdx.x];
  return node >= 0 ? code_at(spec, position) : 0;
}

struct FitTable : Stage<kSymbolValues> {
  __device__ static void run(const SymbolCounts* counts, CodingTables* tables, HuffmanSpecs* specs) {
    const int slot = blockIdx.x, table_class = blockIdx.y;
    const int entry = entry_of(table_class, threadIdx.x);
    const uint64_t count = entry == kEmptyEntry ? 0 : counts->slots[slot][entry];
    const Code code = fit_table(count, &specs->slots[slot][table_class]);
    if (count > 0) tables->slots[slot].codes[entry] = code;
  }
};

struct FitScanTable : Stage<kSymbolValues> {
  __device__ static void run(const ScanCounts* counts, ScanCodes* codes, HuffmanSpec* specs) {
    const uint64_t count = counts[blockIdx.x].symbols[threadIdx.x];
    codes[blockIdx.x].symbols[threadIdx.x] = fit_table(count, specs + blockIdx.x);
    const int used = __syncthreads_count(count > 0);
    if (threadIdx.x == 0) codes[blockIdx.x].used = used;
  }
};

}  // namespace

void fit_tables(const SymbolCounts* counts, int table_count, CodingTables* tables, HuffmanSpecs* specs,
                Stream& stream) {
  launch(stream, kernel_of<FitTable>(), {dim3(table_count, kTableClasses), dim3(kSymbolValues)}, counts,
         tables, specs);
}

void fit_scan_tables(const ScanCounts* counts, int table_count, ScanCodes* codes, HuffmanSpec* specs,
                     Stream& stream) {
  launch(stream, kernel_of<FitScanTable>(), {dim3(table_count), dim3(kSymbolValues)}, counts, codes, specs);
}

}  // namespace cudaimage::jpeg::encoder
