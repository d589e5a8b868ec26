#include "kernels/runtime/timeline.hpp"

#include <algorithm>

namespace cudaimage {

bool Timeline::reached(uint64_t number, const std::function<bool(const Event&)>& ask) {
  const std::lock_guard lock(mutex_);
  if (known_reached(number)) return true;
  auto covering = std::ranges::lower_bound(recorded_, number, {}, &Recording::through);
  if (covering == recorded_.end()) {
    end_deferring();
    if (spare_.empty()) spare_.emplace_back();
    covering = spare_.begin();
    covering->through = issued_;
    covering->event.record(stream_);
    recorded_.splice(recorded_.end(), spare_, covering);
  }
  if (ask(covering->event)) advance(covering->through);
  return known_reached(number);
}

void Timeline::advance(uint64_t number) {
  if (number > reached_) reached_ = number;
  while (!recorded_.empty() && recorded_.front().through <= number)
    spare_.splice(spare_.begin(), recorded_, recorded_.begin());
}

void Timeline::submit_deferred() {
  if (!is_deferring_) return;
  const std::lock_guard lock(mutex_);
  end_deferring();
}

// Whoever asks first may not be the one who needs the work, so all who come later meet its failure too.
void Timeline::end_deferring() {
  if (lost_work_) std::rethrow_exception(lost_work_);
  if (!is_deferring_) return;
  try {
    deferred_->submit();
  } catch (const std::exception&) {
    lost_work_ = std::current_exception();
    throw;
  }
  is_deferring_ = false;
}

void Timeline::note_idle(uint64_t number) {
  const std::lock_guard lock(mutex_);
  advance(number);
  deferred_->release_tables();
}

void Timeline::close() {
  const std::lock_guard lock(mutex_);
  if (!recorded_.empty()) advance(recorded_.back().through);
  if (!lost_work_) reached_ = UINT64_MAX;
  deferred_.reset();
  spare_.clear();
}

}  // namespace cudaimage
