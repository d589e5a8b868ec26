// One launch for the same kernel of many chains.
#include <algorithm>
#include <utility>

#include "kernels/runtime/launch.hpp"

namespace cudaimage {

class KernelChain::SharedLaunches {
 public:
  // No earlier group takes this or a later call.
  void begin_stage() { first_open_ = groups_.size(); }

  void add(KernelChain& chain, Call& call) {
    const auto open = std::span(groups_).subspan(first_open_);
    const auto found = std::ranges::find_if(open, [&](const Group& group) { return group.takes(call); });
    Group& group = found != open.end() ? *found : groups_.emplace_back(Group{&chain, {}, call.shape});
    group.calls.push_back(&call);
    group.shape.grid.x = std::max(group.shape.grid.x, call.shape.grid.x);
    group.shape.grid.y = std::max(group.shape.grid.y, call.shape.grid.y);
    group.shape.shared_bytes = std::max(group.shape.shared_bytes, call.shape.shared_bytes);
  }

  void launch(Stream& stream) {
    const uint8_t* table = upload_tables(stream);
    for (Group& group : groups_) {
      Call& first = *group.calls[0];
      if (group.calls.size() == 1) {
        detail::launch_kernel(stream, first.kernel, first.shape,
                              group.chain->node_parameters(first).kernelParams);
        continue;
      }
      group.shape.grid.z = group.calls.size();
      void* arguments[] = {static_cast<void*>(&table)};
      detail::launch_kernel(stream, first.shared_kernel, group.shape, arguments);
      table += group.table_bytes();
    }
  }

 private:
  struct Group {
    KernelChain* chain;  // of the first call
    std::vector<Call*> calls;
    LaunchShape shape;

    bool takes(const Call& call) const {
      const dim3& block = call.shape.block;
      return call.shared_kernel && call.kernel == calls[0]->kernel && block.x == shape.block.x &&
             block.y == shape.block.y;
    }
    size_t row_bytes() const {
      return sizeof(SharedTask) + round_up(calls[0]->argument_bytes.size(), sizeof(SharedTask));
    }
    size_t table_bytes() const { return calls.size() == 1 ? 0 : calls.size() * row_bytes(); }
  };

  const uint8_t* upload_tables(Stream& stream) const {
    size_t size = 0;
    for (const Group& group : groups_) size += group.table_bytes();
    if (size == 0) return nullptr;
    const PooledBuffer staged = stream.pool().take(Memory::Pinned, size),
                       tables = stream.pool().take(Memory::Device, size);
    uint8_t* row = staged->data();
    for (const Group& group : groups_) {
      if (group.calls.size() == 1) continue;
      for (const Call* call : group.calls) {
        *reinterpret_cast<SharedTask*>(row) = {call->shape.grid.x, call->shape.grid.y};
        std::ranges::copy(call->argument_bytes, row + sizeof(SharedTask));
        row += group.row_bytes();
      }
    }
    stream.hold(staged);
    stream.hold(tables);
    stream.copy(tables->data(), staged->data(), size);
    return tables->data();
  }

  std::vector<Group> groups_;
  size_t first_open_ = 0;
};

void KernelChain::launch_together(std::span<KernelChain* const> chains, Stream& stream) {
  size_t stages = 0;
  for (const KernelChain* chain : chains) stages = std::max(stages, chain->added_);
  SharedLaunches launches;
  for (size_t stage = 0; stage < stages; ++stage) {
    launches.begin_stage();
    for (KernelChain* chain : chains) {
      if (stage < chain->added_) launches.add(*chain, chain->calls_[stage]);
    }
  }
  for (KernelChain* chain : chains) chain->clear();
  launches.launch(stream);
}

}  // namespace cudaimage
