#include "kernels/jpeg/decode/cuda/decoder.hpp"

#include <algorithm>
#include <utility>

#include "kernels/color/each_pixel.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/uncached_copy.hpp"

namespace cudaimage::jpeg {
namespace {

// Where the IDCT writes each component: straight into the output if that is the plane as it is, and nowhere
// if the output has no use for it.
Planes idct_targets(const PlanarPicture& picture, const ImageView& output, Orientation turn,
                    Scratch& scratch) {
  const Frame& frame = picture.frame;
  const auto is_own = [&](int index) { return is_own_plane(picture, output, turn, index); };
  const bool luma_suffices =
      !frame.has_deep_planes() && output.format == Format::GRAY8 && picture.color_space == ColorSpace::YCbCr;
  const int wanted = luma_suffices ? 1 : frame.component_count;
  bool all_own = true;
  for (int index = 0; index < wanted; ++index) all_own &= is_own(index);
  Planes planes = all_own ? Planes{} : reserve_planes(scratch, frame);
  for (int index = 0; index < frame.component_count; ++index) {
    if (is_own(index)) planes[index] = output.component(index);
    if (index >= wanted) planes[index].width = 0;
  }
  return planes;
}

}  // namespace

void add_sequential_scan(KernelChain& chain, const UploadedFile& file, const ScanLayout& scan,
                         ScanPlanner& planner, const Planes& planes) {
  const Frame& frame = file.layout.frame;
  const ScanJob& job = planner.plan(file, scan, planes);
  (file.layout.has_short_intervals(scan) ? add_short_intervals : add_block_search)(chain, job, file.size);
  if (frame.lossless) return add_lossless_samples(chain, job, scan.scan, frame);
  add_block_decoding(chain, job, frame.precision);
}

// Each change of aim costs an update of every kernel in a graph, so a crowd is remembered for some files.
bool GpuDecoder::UnderWay::crowded_lately() {
  constexpr int kCrowd = 4, kRememberedFiles = 32;
  static std::atomic<int> memory = 0;
  return (memory = count >= kCrowd ? kRememberedFiles : std::max(memory - 1, 0)) > 0;
}

void GpuDecoder::start(const Header& header, ByteSpan file, const ImageView& output,
                       const DecodeOptions& options) {
  // Kernels read the pinned buffers, so these must not change under a frame that the caller gave up.
  if (under_way_) stream_.synchronize();
  under_way_.emplace();
  chain_.clear();

  used_the_cpu_ = header.is_arithmetic || options.attempt == Attempt::OnCpu;
  const ByteSpan scans = file.first(header.scans_end).subspan(header.scan_offset);
  const Aim aim = options.aim.value_or(UnderWay::crowded_lately() ? Aim::Throughput : Aim::Latency);
  const bool may_fetch = options.spares_the_host && aim == Aim::Latency && header.is_quick;
  // A copy runs while the host reads the layout.
  if (!used_the_cpu_) upload(scans, options.file_memory, may_fetch);
  const bool unsearched = header.plain_scan && options.attempt == Attempt::Quick;
  layout_.read(file, unsearched ? FileLayout::Search::LeftToKernels : FileLayout::Search::Here);
  PlanarPicture picture{header.color_space, header.colorimetry, layout_.frame, {}};
  if (used_the_cpu_) {
    picture.planes = upload_planes_from_cpu(file);
  } else {
    picture.planes = header.to_srgb ? reserve_planes(planes_, picture.frame)
                                    : idct_targets(picture, output, options.turn, planes_);
    add_scans({layout_, bytes_.data(), static_cast<uint32_t>(header.scan_offset),
               static_cast<uint32_t>(scans.size()), &findings(), aim},
              picture.planes);
  }
  add_output(header, picture, output, options);
  chain_.submit(stream_);
}

void GpuDecoder::add_output(const Header& header, PlanarPicture picture, const ImageView& output,
                            const DecodeOptions& options) {
  if (header.to_srgb) picture = add_profile(picture, header.to_srgb);
  if (!header.to_srgb) profile_.reset();
  if (picture.frame.has_deep_planes()) {
    color::add_pixel_job(chain_,
                         plan_deep_conversion(picture, layout_, output, options.turn, options.scale_samples));
  } else if (output.info().model == ColorModel::Rgb) {
    add_conversion(chain_, plan_rgb_conversion(picture, output, options.turn));
  } else {
    add_conversion(chain_,
                   plan_yuv_conversion(picture, output, options.turn, !used_the_cpu_ && !header.to_srgb));
  }
}

Findings GpuDecoder::finish() {
  under_way_.reset();
  return findings();
}

void GpuDecoder::upload(ByteSpan bytes, Memory file_memory, bool may_fetch) {
  constexpr size_t kPartBytes = size_t{1} << 20;
  bytes_.reserve(bytes.size() + kSearchedStretchBytes);  // the kernels load whole stretches
  const bool fetched = may_fetch && bytes.size() <= kPartBytes;
  const auto send = [&](size_t offset, ByteSpan pinned) {
    if (fetched) return add_fetch(chain_, bytes_.data() + offset, pinned);
    stream_.copy(bytes_.data() + offset, pinned.data(), pinned.size());
  };
  if (file_memory == Memory::Pinned) return send(0, bytes);
  // Each part of a large file crosses the bus while the next is staged.
  staging_.reserve(bytes.size());
  for (size_t begin = 0; begin < bytes.size(); begin += kPartBytes) {
    const size_t size = std::min(kPartBytes, bytes.size() - begin);
    copy_uncached(staging_.data() + begin, bytes.subspan(begin, size));
    send(begin, {staging_.data() + begin, size});
  }
}

void GpuDecoder::add_scans(const UploadedFile& file, const Planes& planes) {
  const Frame& frame = layout_.frame;
  findings() = {};
  // Progressive files differ in their number of scans, so a few spare planners stay.
  constexpr size_t kKeptPlanners = 16;
  while (planners_.size() < layout_.scans.size()) planners_.emplace_back(stream_);
  while (planners_.size() > std::max(layout_.scans.size(), frame.progressive ? kKeptPlanners : 0))
    planners_.pop_back();
  if (frame.progressive) {
    if (!suits_progressive_kernels(layout_)) return findings().add(Finding::NeedsCpu);
    return progressive_.decode(file, planners_, planes, chain_);
  }
  for (size_t index = 0; index < layout_.scans.size(); ++index)
    add_sequential_scan(chain_, file, layout_.scans[index], planners_[index], planes);
}

PlanarPicture GpuDecoder::add_profile(PlanarPicture picture,
                                      const std::shared_ptr<const color::ProfileTable>& table) {
  if (!profile_ || profile_->table != table) {
    const std::span<const std::byte> words = std::as_bytes(std::span(table->words));
    Scratch memory(stream_, Memory::Device, words.size());
    stream_.copy(memory.data(), words.data(), words.size());
    profile_.emplace(Profile{table, memory, Scratch(stream_), Scratch(stream_)});
  }
  if (picture.frame.has_deep_planes())
    color::add_pixel_job(chain_,
                         plan_narrowing(PlanarPicture(picture), layout_, profile_->narrowed_planes, picture));
  const PlanarPicture srgb = reserve_srgb_planes(profile_->planes, picture);
  add_conversion(chain_, plan_srgb_conversion(picture, *table, profile_->words.as<int32_t>(), srgb));
  return srgb;
}

Planes GpuDecoder::upload_planes_from_cpu(ByteSpan file) {
  const auto walker = std::make_unique<ScanWalker>();
  findings() =
      decode_planes_on_cpu({layout_, file, reserve_planes(staging_, layout_.frame)}, *walker, stream_.pool());
  const Planes planes = reserve_planes(planes_, layout_.frame);
  stream_.copy(planes_.data(), staging_.data(), planes_size(layout_.frame));
  return planes;
}

}  // namespace cudaimage::jpeg
