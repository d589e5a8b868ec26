#include "plugin/elements/jointbilateral/guide_selector.hpp"

namespace cudaimage::plugin {

const TimedFrame* GuideSelector::select(const TimedFrame& map, bool deadline) {
  apply_flush();
  for (Step step = Step::GoOn; step == Step::GoOn;) {
    if (!aside_.empty()) {
      step = consider(aside_.front(), map);
    } else if (std::optional<TimedFrame> next = inlet_.peek()) {
      step = consider(*next, map);
    } else if (inlet_.ended() || (deadline && current_)) {
      step = Step::Settled;
    } else {
      return nullptr;
    }
  }
  if (!current_) throw std::runtime_error("The guide ended without a frame");
  taken_for_this_map_ = false;
  return &*current_;
}

GuideSelector::Step GuideSelector::consider(TimedFrame& next, const TimedFrame& map) {
  const std::optional<GstClockTimeDiff> time = map.start;
  const auto of_last_lap = [&](const TimedFrame& guide) {
    return guide.lap.loops && guide.lap.seek == map.lap.seek_before;
  };
  if (of_last_lap(next)) {
    next.is_gap() ? drop_next() : take(next);
    taken_for_this_map_ = false;
    return Step::GoOn;
  }
  const bool have_one = current_ && !current_is_stale_ && !of_last_lap(*current_);
  if (have_one && map.lap.loops && next.lap.seek_before == map.lap.seek) return Step::Settled;
  if (next.is_gap()) {
    if (have_one && time && next.end > time) return Step::Settled;
    drop_next();
    return Step::GoOn;
  }
  if (!time || !next.start) {
    if (!taken_for_this_map_) take(next);
    return Step::Settled;
  }
  if (have_one && next.start > time) return Step::Settled;
  take(next);
  // Streams in step need not wait a frame to learn that the next guide starts later.
  return current_->start >= time ? Step::Settled : Step::GoOn;
}

void GuideSelector::take(TimedFrame& next) {
  current_ = std::move(next);
  current_is_stale_ = false;
  taken_for_this_map_ = true;
  drop_next();
}

void GuideSelector::drop_next() {
  if (aside_.empty()) return inlet_.pop();
  aside_.pop_front();
}

const TimedFrame* GuideSelector::newest() const {
  if (!aside_.empty()) return &aside_.back();
  return current_ ? &*current_ : nullptr;
}

bool GuideSelector::set_aside() {
  constexpr size_t kMostAside = 8;
  apply_flush();
  std::optional<TimedFrame> next = inlet_.peek();
  if (!next) return false;
  inlet_.pop();
  if (!next->is_gap()) aside_.push_back(std::move(*next));
  if (aside_.size() > kMostAside) take(aside_.front());
  return true;
}

void GuideSelector::release_pools() {
  const auto release = [](TimedFrame& frame) {
    if (frame.buffer->pool) frame.buffer.reset(gst_buffer_copy_deep(frame.buffer.get()));
  };
  if (current_) release(*current_);
  for (TimedFrame& frame : aside_) release(frame);
}

void GuideSelector::apply_flush() {
  if (!flushed_.exchange(false)) return;
  aside_.clear();
  current_is_stale_ = true;
  taken_for_this_map_ = false;
}

void GuideSelector::reset() {
  flush();
  apply_flush();
  current_.reset();
}

}  // namespace cudaimage::plugin
