#pragma once

#include "kernels/runtime/graph_cache.hpp"

namespace cudaimage {

// A copy from pinned memory into device memory that no earlier work uses.
struct Upload {
  const Buffer *target, *source;  // in which they lie
  uint8_t* to;
  const uint8_t* from;
  size_t size;
};

// Launches that wait on the host, as chains that do not depend on each other. One chain starts as a graph,
// and several share a launch wherever they have the same kernel.
class LaunchQueue {
 public:
  LaunchQueue(cudaStream_t stream, std::shared_ptr<MemoryPool> pool, size_t resident_threads)
      : stream_(stream), pool_(std::move(pool)), resident_threads_(resident_threads) {}

  void begin_chain();
  void add(const KernelLaunch& launch);
  void add(const Upload& upload);  // it goes before all chains
  void submit();

  // The stream has done all that was submitted.
  void release_tables() { tables_.clear(); }

 private:
  using Chain = std::span<KernelCall>;

  struct Group {
    std::vector<KernelCall*> calls;
    LaunchShape shape;

    size_t table_bytes() const;
  };

  bool can_share(const KernelCall& call) const;
  std::vector<Group> merge(std::vector<Chain> chains) const;
  const uint8_t* upload_tables(std::span<const Group> groups);
  void launch_alone(KernelCall& call);
  void launch_merged(std::vector<Chain> chains);

  cudaStream_t stream_;
  std::shared_ptr<MemoryPool> pool_;
  size_t resident_threads_;
  std::vector<KernelCall> calls_;  // reused, so that a frame allocates nothing
  size_t added_ = 0;
  std::vector<size_t> chain_ends_;  // of all but the last
  std::vector<Upload> uploads_;
  std::vector<PooledBuffer> tables_;
  std::vector<void*> pointers_;
  GraphCache graphs_;
};

}  // namespace cudaimage
