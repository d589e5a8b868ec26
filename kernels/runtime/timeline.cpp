#include "kernels/runtime/timeline.hpp"

namespace cudaimage {

const Timeline::Recording& Timeline::recording_for(uint64_t number) {
  for (const Recording& recording : recorded_) {
    if (recording.through >= number) return recording;
  }
  end_deferring();
  if (spare_.empty()) spare_.emplace_back();
  spare_.front().through = issued_;
  spare_.front().event.record(stream_);
  recorded_.splice(recorded_.end(), spare_, spare_.begin());
  return recorded_.back();
}

void Timeline::advance(uint64_t number) {
  if (number > reached_) reached_ = number;
  while (!recorded_.empty() && recorded_.front().through <= number)
    spare_.splice(spare_.begin(), recorded_, recorded_.begin());
}

void Timeline::record(uint64_t number) {
  const std::lock_guard lock(mutex_);
  if (!known_reached(number)) recording_for(number);
}

bool Timeline::reached(uint64_t number) {
  const std::lock_guard lock(mutex_);
  if (known_reached(number)) return true;
  const Recording& recording = recording_for(number);
  if (!recording.event.reached()) return false;
  advance(recording.through);
  return true;
}

void Timeline::hold_back(uint64_t number, cudaStream_t other) {
  const std::lock_guard lock(mutex_);
  if (!known_reached(number)) recording_for(number).event.hold_back(other);
}

void Timeline::begin_chain() {
  const std::lock_guard lock(mutex_);
  is_deferring_ = true;
  deferred_->begin_chain();
}

void Timeline::release_tables() {
  const std::lock_guard lock(mutex_);
  deferred_->release_tables();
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

void Timeline::note_reached(uint64_t number) {
  const std::lock_guard lock(mutex_);
  advance(number);
}

void Timeline::close() {
  const std::lock_guard lock(mutex_);
  if (!recorded_.empty()) advance(recorded_.back().through);
  if (!lost_work_) reached_ = UINT64_MAX;
  deferred_.reset();
  spare_.clear();
}

}  // namespace cudaimage
