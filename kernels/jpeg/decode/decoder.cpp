#include "kernels/jpeg/decode/decoder.hpp"

#include "kernels/color/each_pixel.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"

namespace cudaimage::jpeg {
namespace {

const char* describe_damage(Finding finding) {
  switch (finding) {
    case Finding::RestartMarkerLost:
      return "a restart marker is lost or out of order";
    case Finding::CutShort:
      return "the scan ends before its last block";
    case Finding::ScanMissing:
      return "a scan is missing or has a broken header";
    case Finding::InvalidCode:
      return "the scan is corrupt: it holds an invalid code";
    case Finding::EndsOutOfStep:
      return "the scan is corrupt: its data goes on after the last block";
    case Finding::SpareBytes:
    case Finding::UnevenSpareBytes:
    case Finding::BlocksLeftOver:
    case Finding::NeedsSearch:
    case Finding::NeedsCpu:
    case Finding::Count:
      break;
  }
  return "";
}

DecodeReport make_report(const FileLayout& layout, const Findings& in_data, bool cpu_fallback) {
  const auto found = [&](Finding finding) { return layout.findings.has(finding) || in_data.has(finding); };
  DecodeReport report{.damage = {}, .cpu_fallback = cpu_fallback, .quirks = layout.quirks};
  for (int index = 0; index < static_cast<int>(Finding::Count) && report.damage.empty(); ++index) {
    if (found(static_cast<Finding>(index))) report.damage = describe_damage(static_cast<Finding>(index));
  }
  if (report.damage.empty() && found(Finding::SpareBytes)) note(report.quirks, Quirk::SpareBytes);
  if (report.damage.empty() && found(Finding::UnevenSpareBytes)) report.leftover = Leftover::Bytes;
  if (report.damage.empty() && found(Finding::BlocksLeftOver)) report.leftover = Leftover::Blocks;
  return report;
}

// The margin keeps the upsampling within `wanted` as it is for the whole picture.
void keep_only(const Rectangle& wanted, PlanarPicture& picture) {
  constexpr int kMargin = 6;
  Frame& frame = picture.frame;
  const auto start_of_mcu = [](int pixel, int sampling) {
    return std::max(pixel - kMargin, 0) / (kBlockSide * sampling) * (kBlockSide * sampling);
  };
  picture.left = start_of_mcu(wanted.x, frame.max_sampling_x);
  picture.top = start_of_mcu(wanted.y, frame.max_sampling_y);
  frame.width = std::min(frame.width, wanted.x + wanted.width + kMargin) - picture.left;
  frame.height = std::min(frame.height, wanted.y + wanted.height + kMargin) - picture.top;
  frame.size_components();
}

template <class Conversion>
void run_conversion(const Conversion& conversion, Stream& stream) {
  stream.on_gpu() ? color::launch_conversion(stream, conversion) : color::convert_on_cpu(conversion);
}

}  // namespace

void Decoder::stage(DecodeTask task) {
  // Kernels read the pinned buffers, so these must not change under a frame that the caller gave up.
  if (std::exchange(is_under_way_, true)) stream_.synchronize();
  task_ = std::move(task);
  stage_attempt();
}

std::optional<DecodeReport> Decoder::finish(Workspace& workspace) {
  const Findings& findings = uses_the_cpu_ ? cpu_findings_ : gpu_->findings();
  if (findings.has(Finding::NeedsCpu) || findings.has(Finding::NeedsSearch)) {
    task_.settings.attempt = findings.has(Finding::NeedsCpu) ? Attempt::OnCpu : Attempt::Thorough;
    stage_attempt();
    start(workspace);
    return std::nullopt;
  }
  if (std::exchange(output_is_due_, false)) {
    gpu_->write_walked_planes(layout_, picture_.planes);
    write_output(workspace);
    return std::nullopt;
  }
  is_under_way_ = false;
  task_ = {};
  return make_report(layout_, findings, stream_.on_gpu() ? uses_the_cpu_ : layout_.frame.arithmetic);
}

void Decoder::stage_attempt() {
  uses_the_cpu_ =
      !stream_.on_gpu() || task_.header->is_arithmetic || task_.settings.attempt == Attempt::OnCpu;
  output_is_due_ = false;
  if (uses_the_cpu_) return;
  if (!gpu_) gpu_.emplace(stream_);
  gpu_->begin(task_);
}

void Decoder::start(Workspace& workspace) {
  const Header& header = *task_.header;
  const bool unsearched = !uses_the_cpu_ && header.plain_scan && task_.settings.attempt == Attempt::Quick;
  layout_.read(task_.file, unsearched ? FileLayout::Search::LeftToKernels : FileLayout::Search::Here);
  picture_ = {header.color_space, header.colorimetry, layout_.frame, {}};
  if (task_.wanted && !task_.output && !uses_the_cpu_ && !layout_.frame.progressive &&
      !layout_.frame.has_deep_planes())
    keep_only(*task_.wanted, picture_);
  picture_.planes = uses_the_cpu_ ? planes_from_cpu() : idct_targets();
  if (!uses_the_cpu_) output_is_due_ = gpu_->decode(task_, layout_, picture_) == GpuPlanes::Outcome::Pending;
  if (!output_is_due_) write_output(workspace);
}

// Where the IDCT writes each component: straight into the output if that is the plane as it is, and nowhere
// if the output has no use for it.
Planes Decoder::idct_targets() {
  const Frame& frame = picture_.frame;
  if (!task_.output || task_.header->to_srgb) return reserve_planes(planes_, frame);
  const ImageView& output = *task_.output;
  const auto is_own = [&](int index) { return is_own_plane(picture_, output, task_.settings.turn, index); };
  const bool luma_suffices =
      !frame.has_deep_planes() && output.format == Format::GRAY8 && picture_.color_space == ColorSpace::YCbCr;
  const int wanted = luma_suffices ? 1 : frame.component_count;
  bool all_own = true;
  for (int index = 0; index < wanted; ++index) all_own &= is_own(index);
  Planes planes = all_own ? Planes{} : reserve_planes(planes_, frame);
  for (int index = 0; index < frame.component_count; ++index) {
    if (is_own(index)) planes[index] = output.component(index);
    if (index >= wanted) planes[index].width = 0;
  }
  return planes;
}

Planes Decoder::planes_from_cpu() {
  if (!walker_) walker_ = std::make_unique<ScanWalker>();
  const Planes planes = copies_planes() ? reserve_planes(planes_, layout_.frame) : idct_targets();
  const Planes on_host = stream_.on_gpu() ? reserve_planes(host_planes_, layout_.frame) : planes;
  cpu_findings_ = decode_planes_on_cpu({layout_, task_.file, on_host}, *walker_, stream_.pool());
  if (stream_.on_gpu()) stream_.copy(planes_.data(), host_planes_.data(), planes_size(layout_.frame));
  return planes;
}

void Decoder::write_output(Workspace& workspace) {
  if (task_.output) convert(picture_, *task_.output);
  if (task_.then) {
    if (!uses_the_cpu_) stream_.offer_scratch(gpu_->spent_scratch());
    task_.then(picture_, workspace);
  }
  if (!stream_.is_in_batch()) stream_.submit_deferred();
}

void Decoder::convert(PlanarPicture picture, const ImageView& output) {
  const auto& [turn, scale_samples] = std::tie(task_.settings.turn, task_.settings.scale_samples);
  const bool has_profile = task_.header->to_srgb != nullptr;
  if (has_profile) picture = apply_profile(picture);
  if (picture.frame.has_deep_planes())
    return color::run_pixel_job(plan_deep_conversion(picture, layout_, output, turn, scale_samples), stream_);
  if (output.info().model == ColorModel::Rgb)
    return run_conversion(plan_rgb_conversion(picture, output, turn), stream_);
  for (int index = 0; index < picture.frame.component_count && (copies_planes() || has_profile); ++index) {
    if (!is_own_plane(picture, output, turn, index)) continue;
    const ComponentView to = output.component(index), &from = picture.planes[index];
    stream_.copy({to.data, to.stride}, {from.data, from.stride}, to.width, to.height);
  }
  run_conversion(plan_yuv_conversion(picture, output, turn), stream_);
}

PlanarPicture Decoder::apply_profile(PlanarPicture picture) {
  const color::ProfileTable& table = *task_.header->to_srgb;
  if (stream_.on_gpu() && uploaded_profile_ != task_.header->to_srgb) {
    uploaded_profile_.reset();
    profile_words_.reserve(table.words.size() * sizeof(int32_t));
    stream_.copy(profile_words_.data(), table.words.data(), table.words.size() * sizeof(int32_t));
    uploaded_profile_ = task_.header->to_srgb;
  }
  if (picture.frame.has_deep_planes())
    color::run_pixel_job(plan_narrowing(PlanarPicture(picture), layout_, narrowed_planes_, picture), stream_);
  const PlanarPicture srgb = reserve_srgb_planes(srgb_planes_, picture);
  const int32_t* words = stream_.on_gpu() ? profile_words_.as<int32_t>() : table.words.data();
  run_conversion(plan_srgb_conversion(picture, table, words, srgb), stream_);
  return srgb;
}

}  // namespace cudaimage::jpeg
