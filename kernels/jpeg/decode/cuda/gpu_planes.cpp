#include "kernels/jpeg/decode/cuda/gpu_planes.hpp"

#include "kernels/runtime/uncached_copy.hpp"

namespace cudaimage::jpeg {
namespace {

ByteSpan scans_of(const DecodeTask& task) {
  return task.file.first(task.header->scans_end).subspan(task.header->scan_offset);
}

void launch_sequential_scan(Stream& stream, const UploadedFile& file, const ScanLayout& scan,
                            ScanPlanner& planner, const Planes& planes) {
  const Frame& frame = file.layout.frame;
  const ScanJob& job = planner.plan(file, scan, planes);
  (file.layout.has_short_intervals(scan) ? launch_short_intervals : launch_block_search)(stream, job,
                                                                                         file.size);
  if (frame.lossless) return launch_lossless_samples(stream, job, scan.scan, frame);
  launch_block_decoding(stream, job, frame.precision);
}

}  // namespace

void GpuPlanes::begin(const DecodeTask& task) {
  findings() = {};
  if (task.header->is_quick) upload(task);
}

void GpuPlanes::upload(const DecodeTask& task) {
  constexpr size_t kPartBytes = size_t{1} << 20;
  const ByteSpan bytes = scans_of(task);
  const DecodeSettings& settings = task.settings;
  const size_t room = bytes.size() + kSearchedStretchBytes;  // the kernels load whole stretches
  bytes_.reserve(room);
  const bool fetches = settings.spares_the_host && settings.aim == Aim::Latency && task.header->is_quick &&
                       bytes.size() <= kPartBytes;
  if (fetches) stream_.defer_launches();
  const auto send = [&](size_t offset, const Slice& pinned) {
    if (fetches) return launch_fetch(stream_, bytes_.data() + offset, {pinned.data, pinned.size});
    stream_.upload(bytes_.slice(offset, pinned.size), pinned);
  };
  if (settings.file_memory == Memory::Pinned)
    return send(0, {nullptr, const_cast<uint8_t*>(bytes.data()), bytes.size()});

  // Each part of a large file crosses the bus while the next is staged.
  staging_.reserve(room);
  for (size_t begin = 0; begin < bytes.size(); begin += kPartBytes) {
    const size_t size = std::min(kPartBytes, bytes.size() - begin);
    copy_uncached(staging_.data() + begin, bytes.subspan(begin, size));
    send(begin, staging_.slice(begin, size));
  }
}

GpuPlanes::Outcome GpuPlanes::decode(const DecodeTask& task, const FileLayout& layout,
                                     const PlanarPicture& picture) {
  const bool is_progressive = layout.frame.progressive;
  if (is_progressive && task.settings.attempt == Attempt::Quick &&
      suits_serial_walk(layout, task.settings.aim)) {
    serial_.walk(layout, task.file, &findings());
    return Outcome::Pending;
  }
  if (is_progressive && !suits_speculation(layout)) {
    findings().add(Finding::NeedsCpu);
    return Outcome::Pending;
  }
  // Progressive files differ in their number of scans, so a few spare planners stay.
  constexpr size_t kKeptPlanners = 16;
  while (planners_.size() < layout.scans.size()) planners_.emplace_back(stream_);
  while (planners_.size() > std::max(layout.scans.size(), is_progressive ? kKeptPlanners : 0))
    planners_.pop_back();

  if (!task.header->is_quick) upload(task);
  const UploadedFile file{layout,
                          bytes_.data(),
                          static_cast<uint32_t>(task.header->scan_offset),
                          static_cast<uint32_t>(scans_of(task).size()),
                          &findings(),
                          task.settings.aim,
                          picture.left,
                          picture.top};
  if (is_progressive) {
    speculative_.decode(file, planners_, picture.planes);
    return Outcome::Queued;
  }
  if (task.settings.uses_graph) stream_.defer_launches();
  for (size_t index = 0; index < layout.scans.size(); ++index)
    launch_sequential_scan(stream_, file, layout.scans[index], planners_[index], picture.planes);
  return Outcome::Queued;
}

}  // namespace cudaimage::jpeg
