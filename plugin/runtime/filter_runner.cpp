#include "plugin/runtime/filter_runner.hpp"

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {

BufferPtr FilterRunner::run(const Input& input, const Outlet& outlet, Waiting waiting, const Work& work) {
  const Context::Scope scope(outlet.device->context());
  backlog_.wait_for_room(waiting);
  std::optional<InputFrame> source;  // outlives the lane, which waits if the work throws
  Lane lane = lane_for(input.buffer, input.format, outlet.device);
  const Block reused =
      input.in_place ? overwritable_pixels(input.buffer, outlet.device, outlet.format.layout) : nullptr;
  source.emplace(input.buffer, input.format, lane, *outlet.stats);
  OutputFrame target(outlet, lane, reused);
  if (outlet.ours_is_next) lane.stream().begin_gathering();
  const bool borrows = work(*source, target.view(), lane) || source->is_borrowed();
  if (!outlet.ours_is_next) lane.stream().submit_gathered();

  BufferPtr output;
  if (target.can_leave_unfinished() && !borrows) {
    auto pending = std::make_shared<PendingWork>(std::move(lane));
    const size_t samples = input.format.layout.size / format_info(input.format.layout.format).sample_bytes;
    backlog_.add(pending, input.effort * static_cast<double>(samples));
    output = target.leave_unfinished(std::move(pending));
  } else {
    target.close(lane);
    lane.wait(waiting);
    output = target.take();
  }
  copy_timing_and_flags(input.buffer, output.get());
  return output;
}

}  // namespace cudaimage::plugin
