#include "python/src/stream_frames.hpp"

#include "kernels/jpeg/previews/likeness.hpp"

namespace cudaimage::python {

StreamFrames::StreamFrames(bool is_one_file, uint64_t max_pixels)
    : max_pixels_(max_pixels),
      cutter_(jpeg::kMaxFileBytes,
              is_one_file ? jpeg::Framer::Source::OneFile : jpeg::Framer::Source::Unknown) {}

std::vector<StreamFrames::File> StreamFrames::finish() {
  std::vector<File> files = sieve(cutter_.finish());
  previews_.finish();
  return files;
}

std::vector<StreamFrames::File> StreamFrames::sieve(std::vector<jpeg::Cutter::Picture> pictures) {
  std::vector<File> files;
  for (auto& [file, role, follows_binary_data] : pictures) {
    jpeg::Mender::Result mended = mender_.mend(file);
    if (mended.only_tables) continue;
    if (!mended.file.empty()) file = std::move(mended.file);
    const bool may_be_a_preview = role == jpeg::Role::PossiblePreview;
    const jpeg::Likeness likeness = may_be_a_preview ? likeness_to_photo(file) : jpeg::Likeness::Other;
    if (!may_be_a_preview) photo_ = file;
    std::ranges::move(previews_.take(std::move(file), role, likeness), std::back_inserter(files));
  }
  return files;
}

jpeg::Likeness StreamFrames::likeness_to_photo(const File& file) const {
  Workspace workspace(Backend::Cpu);
  try {
    return jpeg::likeness_of({jpeg::read_header(photo_, max_pixels_), photo_},
                             {jpeg::read_header(file, max_pixels_), file}, workspace);
  } catch (const UnusableFile&) {
    return jpeg::Likeness::Other;  // the loader names the fault
  }
}

}  // namespace cudaimage::python
