#include "kernels/runtime/launch_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage {
namespace {

void copy_async(void* to, const void* from, size_t size, cudaStream_t stream) {
  check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
}

bool is_same_launch(const KernelCall& first, const KernelCall& second) {
  return first.kernel == second.kernel && first.shape.block.x == second.shape.block.x &&
         first.shape.block.y == second.shape.block.y;
}

}  // namespace

void LaunchQueue::begin_chain() {
  if (added_ > (chain_ends_.empty() ? 0 : chain_ends_.back())) chain_ends_.push_back(added_);
}

void LaunchQueue::add(const KernelLaunch& launch) {
  if (added_ == calls_.size()) calls_.emplace_back();
  calls_[added_].assign(launch);
  ++added_;
}

void LaunchQueue::add(const Upload& upload) {
  constexpr ptrdiff_t kLongestGap = 1024;
  if (!uploads_.empty()) {
    Upload& last = uploads_.back();
    if (last.target == upload.target && last.source == upload.source) {
      const ptrdiff_t offset = upload.to - last.to, gap = offset - static_cast<ptrdiff_t>(last.size);
      if (offset == upload.from - last.from && gap >= 0 && gap <= kLongestGap) {
        last.size = offset + upload.size;
        return;
      }
    }
  }
  uploads_.push_back(upload);
}

void LaunchQueue::submit() {
  for (const Upload& upload : std::exchange(uploads_, {}))
    copy_async(upload.to, upload.from, upload.size, stream_);
  const Chain all(calls_.data(), std::exchange(added_, 0));
  if (chain_ends_.empty()) {
    if (!graphs_.launch(all, stream_))
      std::ranges::for_each(all, [this](KernelCall& call) { launch_alone(call); });
    return;
  }
  std::vector<Chain> chains;
  size_t begin = 0;
  for (const size_t end : std::exchange(chain_ends_, {})) {
    chains.push_back(all.subspan(begin, end - begin));
    begin = end;
  }
  chains.push_back(all.subspan(begin));
  launch_merged(std::move(chains));
}

void LaunchQueue::launch_alone(KernelCall& call) {
  launch_now(stream_, call.kernel, call.shape, call.point_at_arguments(pointers_).data());
}

// A launch that fills the GPU twice gains nothing, and would give its neighbours as large a grid.
bool LaunchQueue::can_share(const KernelCall& call) const {
  const auto& [grid, block] = std::tie(call.shape.grid, call.shape.block);
  return call.batched_kernel && size_t{grid.x} * grid.y * grid.z * block.x * block.y < 2 * resident_threads_;
}

// The longest chain goes first, so that chains which end alike meet again. Long kernels come last.
std::vector<LaunchQueue::Group> LaunchQueue::merge(std::vector<Chain> chains) const {
  constexpr size_t kMostLayers = 65535;
  const auto rank = [](const Chain& chain) { return chain[0].shape.is_long ? 0 : chain.size(); };
  std::vector<Group> groups;
  while (std::erase_if(chains, [](const Chain& chain) { return chain.empty(); }), !chains.empty()) {
    Chain& longest = *std::ranges::max_element(chains, {}, rank);
    KernelCall& first = longest[0];
    Group& group = groups.emplace_back(Group{{&first}, first.shape});
    dim3& grid = group.shape.grid;
    for (Chain& chain : chains) {
      KernelCall& call = chain[0];
      if (&call != &first) {
        if (!is_same_launch(call, first) || !can_share(first) || !can_share(call)) continue;
        const dim3& own = call.shape.grid;
        if (std::max(grid.z, own.z) * (group.calls.size() + 1) > kMostLayers) continue;
        group.calls.push_back(&call);
        grid = {std::max(grid.x, own.x), std::max(grid.y, own.y), std::max(grid.z, own.z)};
        group.shape.shared_bytes = std::max(group.shape.shared_bytes, call.shape.shared_bytes);
      }
      chain = chain.subspan(1);
    }
  }
  return groups;
}

size_t LaunchQueue::Group::table_bytes() const {
  return calls.size() == 1 ? 0 : calls.size() * (sizeof(BatchRow) + calls[0]->argument_bytes.size());
}

const uint8_t* LaunchQueue::upload_tables(std::span<const Group> groups) {
  size_t size = 0;
  for (const Group& group : groups) size += group.table_bytes();
  if (size == 0) return nullptr;
  uint8_t* const staged = tables_.emplace_back(pool_->take(Memory::Pinned, size))->data();
  uint8_t* const uploaded = tables_.emplace_back(pool_->take(Memory::Device, size))->data();
  uint8_t* row = staged;
  for (const Group& group : groups) {
    if (group.calls.size() == 1) continue;
    for (const KernelCall* call : group.calls) {
      *reinterpret_cast<BatchRow*>(row) = {call->shape.grid.x, call->shape.grid.y, call->shape.grid.z};
      row = std::ranges::copy(call->argument_bytes, row + sizeof(BatchRow)).out;
    }
  }
  copy_async(uploaded, staged, size, stream_);
  return uploaded;
}

void LaunchQueue::launch_merged(std::vector<Chain> chains) {
  std::vector<Group> groups = merge(std::move(chains));
  const uint8_t* table = upload_tables(groups);
  for (Group& group : groups) {
    if (group.calls.size() == 1) {
      launch_alone(*group.calls[0]);
      continue;
    }
    unsigned layers = group.shape.grid.z;
    group.shape.grid.z *= group.calls.size();
    void* arguments[] = {static_cast<void*>(&table), &layers};
    launch_now(stream_, group.calls[0]->batched_kernel, group.shape, arguments);
    table += group.table_bytes();
  }
}

}  // namespace cudaimage
