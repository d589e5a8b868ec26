#include "plugin/runtime/filter_runner.hpp"

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {

BufferPtr FilterRunner::run(const Input& input, const Outlet& outlet, Waiting waiting, const Work& work) {
  const Context::Scope scope(outlet.device->context());
  backlog_.wait_for_room(waiting);
  std::optional<InputFrame> source;  // outlives the stream, which waits if the work throws
  StreamLease lease = lease_for(input.buffer, input.format, outlet.device);
  const PooledBuffer reused =
      input.in_place ? overwritable_pixels(input.buffer, outlet.device, outlet.format.layout) : nullptr;
  source.emplace(input.buffer, input.format, lease, *outlet.stats);
  OutputFrame target(outlet, lease, reused);
  if (outlet.ours_is_next) lease.stream().begin_gathering();
  const bool borrows = work(*source, target.view(), lease) || source->is_borrowed();
  if (!outlet.ours_is_next) lease.stream().submit_gathered();

  BufferPtr output;
  if (target.can_leave_unfinished() && !borrows) {
    auto pending = std::make_shared<PendingWork>(std::move(lease));
    const size_t samples = input.format.layout.size / format_info(input.format.layout.format).sample_bytes;
    backlog_.add(pending, input.effort * static_cast<double>(samples));
    output = target.leave_unfinished(std::move(pending));
  } else {
    target.close(lease);
    lease.wait(waiting);
    output = target.take();
  }
  copy_timing_and_flags(input.buffer, output.get());
  return output;
}

}  // namespace cudaimage::plugin
