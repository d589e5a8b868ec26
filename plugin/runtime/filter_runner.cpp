#include "plugin/runtime/filter_runner.hpp"

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {

// Beyond the frame that is running, so that the GPU never idles. A leaky queue in front drops the rest.
void FilterRunner::wait_for_room(size_t depth, Waiting waiting) {
  if (!unfinished_.empty()) unfinished_.back()->end().submit();  // the next element may have dropped it
  while (!unfinished_.empty() && (unfinished_.front()->end().known_reached() || unfinished_.size() > depth)) {
    unfinished_.front()->end().wait(waiting);
    unfinished_.front()->claim();  // sends the stream back, if nobody has taken it
    unfinished_.pop_front();
  }
}

BufferPtr FilterRunner::run(const Input& input, const Outlet& outlet, Waiting waiting, const Work& work) {
  const Context::Scope scope(outlet.device->context());
  const size_t samples = input.format.layout.size / format_info(input.format.layout.format).sample_bytes;
  wait_for_room(outlet.device->scheduler().depth_for({input.effort * static_cast<double>(samples)}, false),
                waiting);
  std::optional<InputFrame> source;  // outlives the stream, which waits if the work throws
  StreamLease lease = lease_for(input.buffer, input.format, outlet.device);
  PooledBuffer reused =
      input.in_place ? overwritable_pixels(input.buffer, outlet.device, outlet.format.layout) : nullptr;
  if (!reused) reused = spent_pixels(input.buffer, lease.stream(), outlet.format.layout);
  source.emplace(input.buffer, input.format, lease, *outlet.stats);
  OutputFrame target(outlet, lease, reused);
  if (outlet.ours_is_next) lease.stream().defer_launches();
  const bool borrows = work(*source, target.view(), lease) || source->is_borrowed();
  if (!outlet.ours_is_next) lease.stream().submit_deferred();

  BufferPtr output;
  if (target.can_leave_unfinished() && !borrows) {
    unfinished_.push_back(std::make_shared<PendingWork>(std::move(lease)));
    output = target.leave_unfinished(unfinished_.back(), source->pixels());
  } else {
    target.close(lease);
    lease.wait(waiting);
    output = target.take();
  }
  copy_timing_and_flags(input.buffer, output.get());
  return output;
}

}  // namespace cudaimage::plugin
