#include "plugin/elements/jpegdec/output_planner.hpp"

namespace cudaimage::plugin {

std::shared_ptr<const OutputPlan> OutputPlanner::plan_for(const FrameShape& shape, GstCaps* input_caps) {
  const std::lock_guard lock(mutex_);
  const unsigned generation = decoder_.downstream().generation();
  if (last_ && last_->shape == shape && last_->input_caps.get() == input_caps &&
      last_->generation == generation)
    return last_;
  CapsPtr caps = choose(shape, input_caps);
  Outlet outlet = decoder_.open_outlet(caps.get());
  return last_ =
             std::make_shared<const OutputPlan>(OutputPlan{shape, input_caps ? share(input_caps) : nullptr,
                                                           std::move(caps), std::move(outlet), generation});
}

void OutputPlanner::forget() {
  const std::lock_guard lock(mutex_);
  last_.reset();
}

CapsPtr OutputPlanner::choose(const FrameShape& shape, GstCaps* input_caps) {
  if (CapsPtr caps = choose_as_it_is(shape, input_caps)) return caps;
  // JFIF's densities are often a scanner's or an editor's accident, and no reason to end the stream.
  const bool from_jfif =
      !input_caps || !gst_structure_has_field(gst_caps_get_structure(input_caps, 0), "pixel-aspect-ratio");
  FrameShape square = shape;
  if (from_jfif) square.pixel_aspect_width = square.pixel_aspect_height = 1;
  if (CapsPtr caps = choose_as_it_is(square, input_caps)) return caps;
  // Not every element tells when its answer has changed.
  candidates_ = {};
  for (const FrameShape& again : {shape, square}) {
    if (CapsPtr caps = choose_as_it_is(again, input_caps)) return caps;
  }
  throw NegotiationError(why_no_output_caps(decoder_.downstream().pad(), square, input_caps));
}

CapsPtr OutputPlanner::choose_as_it_is(const FrameShape& shape, GstCaps* input_caps) {
  if (!container_ || container_for_.get() != input_caps) {
    container_ = container_fields(input_caps);
    container_for_ = input_caps ? share(input_caps) : nullptr;
  }
  Kind kind{shape, share(container_.get())};
  kind.shape.width = kind.shape.height = 0;
  Downstream& downstream = decoder_.downstream();
  const CapsPtr& candidates = candidates_.find(std::move(kind), downstream, [&](const Kind& asked) {
    return output_candidates(downstream, asked.shape, asked.container.get(), decoder_.may_use_cuda());
  });
  return first_of_size(candidates.get(), shape);
}

}  // namespace cudaimage::plugin
