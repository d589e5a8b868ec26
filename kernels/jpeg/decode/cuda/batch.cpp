#include "kernels/jpeg/decode/batch.hpp"

#include "kernels/jpeg/decode/cuda/decoder.hpp"
#include "kernels/runtime/uncached_copy.hpp"

namespace cudaimage::jpeg {
namespace {

ByteSpan scans_of(const BatchDecoder::File& file) {
  return file.bytes.first(file.header->scans_end).subspan(file.header->scan_offset);
}

size_t room_for(ByteSpan scans) { return round_up<size_t>(scans.size() + kSearchedStretchBytes, 256); }

}  // namespace

BatchDecoder::BatchDecoder(Stream& stream)
    : stream_(stream), variables_(stream.pool().take(Memory::Pinned, kMostFiles * sizeof(ScanVariables))) {}

std::vector<const uint8_t*> BatchDecoder::upload(std::span<const File> files, Arena& arena) {
  size_t size = 0;
  for (const File& file : files) size += room_for(scans_of(file));
  // Few sizes make few allocations, which are slow for pinned memory.
  const PooledBuffer staged = stream_.pool().take(Memory::Pinned, round_up(size, size_t{4} << 20));
  stream_.hold(staged);
  uint8_t* uploaded = arena.take(size);
  std::vector<const uint8_t*> places;
  size_t offset = 0;
  for (const File& file : files) {
    copy_uncached(staged->data() + offset, scans_of(file));
    places.push_back(uploaded + offset);
    offset += room_for(scans_of(file));
  }
  stream_.copy(uploaded, staged->data(), size);
  return places;
}

void BatchDecoder::start(std::span<const File> files, Arena& arena) {
  if (files.empty()) return;
  while (slots_.size() < files.size()) slots_.push_back({ScanPlanner(stream_, variables_, slots_.size())});
  const std::vector<const uint8_t*> uploaded = upload(files, arena);
  std::vector<KernelChain*> chains;
  for (size_t index = 0; index < files.size(); ++index) {
    const Header& header = *files[index].header;
    Slot& slot = slots_[index];
    slot.picture.reset();
    slot.layout.read(files[index].bytes,
                     header.plain_scan ? FileLayout::Search::LeftToKernels : FileLayout::Search::Here);
    if (slot.layout.scans.size() != 1) continue;
    const Frame& frame = slot.layout.frame;
    slot.picture = {header.color_space, header.colorimetry, frame,
                    place_planes(arena.take(planes_size(frame)), frame)};
    findings(index) = {};
    const UploadedFile file{slot.layout,
                            uploaded[index],
                            static_cast<uint32_t>(header.scan_offset),
                            static_cast<uint32_t>(scans_of(files[index]).size()),
                            &findings(index),
                            Aim::Throughput,
                            &arena};
    slot.chain.clear();
    add_sequential_scan(slot.chain, file, slot.layout.scans[0], slot.planner, slot.picture->planes);
    chains.push_back(&slot.chain);
  }
  KernelChain::launch_together(chains, stream_);
}

DecodeReport BatchDecoder::report(size_t index) const {
  return make_report(slots_[index].layout, findings(index), false);
}

}  // namespace cudaimage::jpeg
