#include "plugin/runtime/cuda_frames.hpp"

#include <algorithm>
#include <ranges>

#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

using Owner = std::weak_ptr<CudaFrames>;

// For one release.
constexpr size_t kEnoughFrames = 8, kEnoughBytes = size_t{4} << 20;

GQuark owner_quark() {
  static const GQuark quark = g_quark_from_static_string("cudaimage-cuda-frames");
  return quark;
}

}  // namespace

CudaFrames::~CudaFrames() {
  const Context::Scope scope(context_);
  idle_.clear();
  default_stream_->close();
}

void CudaFrames::Free::operator()(GstMemory* memory) const {
  memory->mini_object.dispose = nullptr;
  gst_memory_unref(memory);
}

BufferPtr CudaFrames::take(const ImageLayout& shape, Stream& stream) {
  GstMemory* memory = reuse(shape, stream);
  if (!memory) {
    over_the_limit();
    memory = new_cuda_memory(context_.get(), shape);
    memory->mini_object.dispose = on_last_unref;
    gst_mini_object_set_qdata(&memory->mini_object, owner_quark(), new Owner(weak_from_this()),
                              [](gpointer owner) { delete static_cast<Owner*>(owner); });
  }
  return buffer_around_cuda_memory(memory);
}

// Stock elements may let go of a frame while a kernel of theirs still reads it. Their streams and the default
// one wait for each other, so an event there tells when that is over.
GstMemory* CudaFrames::reuse(const ImageLayout& shape, Stream& stream) {
  constexpr size_t kMostStillRead = 16 + kEnoughFrames;  // a release also takes in frames from before
  const std::lock_guard lock(mutex_);
  size_t still_read = 0;
  for (auto entry = idle_.end(); entry != idle_.begin();) {
    --entry;
    if (!entry->release || !has_shape(entry->memory.get(), shape)) continue;
    if (!entry->release->reached()) {
      if (++still_read < kMostStillRead) continue;
      stream.follow(*entry->release);
    }
    GstMemory* memory = entry->memory.release();
    idle_bytes_ -= memory->maxsize;
    idle_.erase(entry);
    return memory;
  }
  return nullptr;
}

gboolean CudaFrames::on_last_unref(GstMiniObject* memory) {
  const auto owner = static_cast<Owner*>(gst_mini_object_get_qdata(memory, owner_quark()))->lock();
  if (!owner) return TRUE;
  try {
    owner->put_back(GST_MEMORY_CAST(memory));
    return FALSE;
  } catch (const std::exception&) {
    return TRUE;  // the context is broken, so the next frame reports it
  }
}

// An event on the default stream keeps every other thread out of the driver, so small frames share one.
void CudaFrames::put_back(GstMemory* memory) {
  const std::lock_guard lock(mutex_);
  auto gathered =
      idle_ | std::views::reverse | std::views::take_while([](const Idle& entry) { return !entry.release; });
  size_t frames = 1, bytes = memory->maxsize;
  for (const Idle& entry : gathered) {
    ++frames;
    bytes += entry.memory->maxsize;
  }
  std::optional<Fence> release;
  if (frames >= kEnoughFrames || bytes >= kEnoughBytes) release = fence_release();
  for (Idle& entry : gathered) entry.release = release;
  idle_.push_back({nullptr, release, period_});
  idle_.back().memory.reset(gst_memory_ref(memory));
  idle_bytes_ += memory->maxsize;
}

Fence CudaFrames::fence_release() {
  const Context::Scope scope(context_);
  // The timeline keeps its events until it is asked, and nobody asks for frames whose size does not recur.
  if (!idle_.empty() && idle_.front().release) idle_.front().release->reached();
  Fence release(default_stream_, default_stream_->next_number());
  release.record();
  return release;
}

// Frames of ever new sizes would pile up faster than they age.
CudaFrames::IdleList CudaFrames::over_the_limit() {
  constexpr size_t kMostIdleBytes = size_t{512} << 20, kMostIdleFrames = 256;
  IdleList oldest;
  const std::lock_guard lock(mutex_);
  while (idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleFrames) {
    idle_bytes_ -= idle_.front().memory->maxsize;
    oldest.splice(oldest.end(), idle_, idle_.begin());
  }
  return oldest;
}

void CudaFrames::age() {
  const std::lock_guard lock(mutex_);
  ++period_;
}

size_t CudaFrames::unused_bytes() {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const Idle& entry : idle_) bytes += entry.period + 1 < period_ ? entry.memory->maxsize : 0;
  return bytes;
}

bool CudaFrames::free_one_unused() {
  IdleList freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  if (idle_.empty() || idle_.front().period + 1 >= period_) return false;
  idle_bytes_ -= idle_.front().memory->maxsize;
  freed_after_unlocking.splice(freed_after_unlocking.end(), idle_, idle_.begin());
  return true;
}

}  // namespace cudaimage::plugin
