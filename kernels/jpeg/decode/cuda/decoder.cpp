#include "kernels/jpeg/decode/cuda/decoder.hpp"

#include <algorithm>
#include <utility>

#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/jpeg/decode/libjpeg_planes.hpp"
#include "kernels/runtime/uncached_copy.hpp"

namespace cudaimage::jpeg {
namespace {

// Where the IDCT writes each component: straight into the output if that is the plane as it is, and nowhere
// if the output has no use for it.
Planes idct_targets(const PlanarPicture& picture, const ImageView& output, Orientation turn,
                    Scratch& scratch) {
  const Frame& frame = picture.frame;
  const auto is_own = [&](int index) { return is_own_plane(picture, output, turn, index); };
  const bool luma_suffices = output.format == Format::GRAY8 && picture.color_space == ColorSpace::YCbCr;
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

void GpuDecoder::start(const Header& header, ByteSpan file, Memory file_memory, const ImageView& output,
                       Orientation turn) {
  // Kernels read the pinned buffers, so these must not change under a frame that the caller gave up.
  if (std::exchange(unfinished_, true)) stream_.synchronize();
  chain_.clear();

  const bool on_gpu = header.sequential_huffman;
  // The copy runs while the host reads the layout.
  const UploadedBytes bytes =
      on_gpu ? upload(file.first(header.scans_end), header.scan_offset, file_memory) : UploadedBytes{};
  layout_.read(file, header.plain_scan ? FileLayout::Search::LeftToKernels : FileLayout::Search::Here);
  PlanarPicture picture{header.color_space, header.colorimetry, layout_.frame, {}};
  const bool into_output = on_gpu && !header.to_srgb;
  if (into_output) {
    picture.planes = idct_targets(picture, output, turn, planes_);
  } else {
    picture.planes = on_gpu ? reserve_planes(planes_, picture.frame) : upload_libjpeg_planes();
  }
  if (on_gpu) add_scans(bytes, picture.planes);
  if (header.to_srgb) picture = add_profile(picture, header.to_srgb);
  if (!header.to_srgb) profile_.reset();
  if (output.info().model == ColorModel::Rgb) {
    add_conversion(chain_, plan_rgb_conversion(picture, output, turn));
  } else {
    add_conversion(chain_, plan_yuv_conversion(picture, output, turn, into_output));
  }
  chain_.submit(stream_);
}

Findings GpuDecoder::finish() {
  unfinished_ = false;
  return findings();
}

UploadedBytes GpuDecoder::upload(ByteSpan file, size_t offset, Memory file_memory) {
  const ByteSpan bytes = file.subspan(offset);
  bytes_.reserve(bytes.size() + kSearchedStretchBytes);  // the kernels load whole stretches
  if (file_memory == Memory::Pinned) {
    stream_.copy(bytes_.data(), bytes.data(), bytes.size());
  } else {
    // Each part of a large file crosses the bus while the next is staged.
    constexpr size_t kPartBytes = size_t{1} << 20;
    staging_.reserve(bytes.size());
    for (size_t begin = 0; begin < bytes.size(); begin += kPartBytes) {
      const size_t size = std::min(kPartBytes, bytes.size() - begin);
      copy_uncached(staging_.data() + begin, bytes.subspan(begin, size));
      stream_.copy(bytes_.data() + begin, staging_.data() + begin, size);
    }
  }
  return {bytes_.data(), static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes.size())};
}

void GpuDecoder::add_scans(const UploadedBytes& bytes, const Planes& planes) {
  findings() = {};
  while (planners_.size() < layout_.scans.size()) planners_.emplace_back(stream_);
  while (planners_.size() > layout_.scans.size()) planners_.pop_back();
  for (size_t index = 0; index < layout_.scans.size(); ++index) {
    const ScanJob& job = planners_[index].plan(layout_, layout_.scans[index], bytes, planes, &findings());
    add_unstuffing(chain_, job, bytes.size);
    add_candidate_search(chain_, job);
    add_path_resolution(chain_, job);
    add_block_indexing(chain_, job);
    add_block_decoding(chain_, job);
  }
}

PlanarPicture GpuDecoder::add_profile(const PlanarPicture& picture,
                                      const std::shared_ptr<const color::ProfileTable>& table) {
  if (!profile_ || profile_->table != table) {
    const std::span<const std::byte> words = std::as_bytes(std::span(table->words));
    Scratch memory(stream_, Memory::Device, words.size());
    stream_.copy(memory.data(), words.data(), words.size());
    profile_.emplace(Profile{table, memory, Scratch(stream_)});
  }
  const PlanarPicture srgb = reserve_srgb_planes(profile_->planes, picture);
  add_conversion(chain_, plan_srgb_conversion(picture, *table, profile_->words.as<int32_t>(), srgb));
  return srgb;
}

// libjpeg-turbo does the IDCT too: its block smoothing of incomplete files lies between that and the entropy
// decoder, and samples are half the size of coefficients.
Planes GpuDecoder::upload_libjpeg_planes() {
  findings() = decode_with_libjpeg(layout_, reserve_planes(staging_, layout_.frame));
  const Planes planes = reserve_planes(planes_, layout_.frame);
  stream_.copy(planes_.data(), staging_.data(), planes_size(layout_.frame));
  return planes;
}

}  // namespace cudaimage::jpeg
