#include "engine/api/files.hpp"

#include <fstream>

#include "engine/geometry/sizing.hpp"
#include "engine/runtime/activity.hpp"
#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/mender.hpp"

namespace cudaimage {

File::File(std::vector<std::byte> bytes) {
  const auto owned = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  bytes_ = *owned;
  owner_ = owned;
}

File File::at(std::filesystem::path path) {
  File file({}, nullptr);
  file.path_ = std::move(path);
  return file;
}

FileInfo File::info() const {
  const Activity activity;
  for (size_t most_bytes = size_t{1} << 16;; most_bytes *= 8) {
    const api::OpenFile file(*this, most_bytes);
    try {
      const jpeg::Header header = jpeg::read_header(file.bytes(), UINT64_MAX);
      const Orientation turn = header.metadata.orientation;
      const auto [width, height] = turned_size({header.width, header.height}, turn);
      return {width, height, turn, header.component_count, header.precision, header.is_progressive};
    } catch (const UnusableFile&) {
      if (file.is_whole() || !jpeg::starts_with_soi(file.bytes())) throw;
    }
  }
}

// Only a regular file has a size, and reading anything else might never end.
api::OpenFile::OpenFile(const File& file, size_t most_bytes) : bytes_(Access::bytes(file)) {
  if (const std::optional<std::filesystem::path>& path = Access::path(file)) {
    std::error_code error;
    size_t size = std::filesystem::file_size(*path, error);
    if (error) throw UnusableFile(error == std::errc::not_supported ? "not a regular file" : error.message());
    if (size > jpeg::kMaxFileBytes)
      throw UnusableFile("the file is past the limit of " + std::to_string(jpeg::kMaxFileBytes >> 20) +
                         " MiB");
    is_whole_ = size <= most_bytes;
    size = std::min(size, most_bytes);
    contents_ = Buffer(Memory::Pageable, size + 1);
    std::ifstream stream(*path, std::ios::binary);
    if (!stream || stream.read(contents_.as<char>(), static_cast<std::streamsize>(size)).bad())
      throw UnusableFile(std::generic_category().message(errno));
    bytes_ = {contents_.data(), static_cast<size_t>(stream.gcount())};
  }
  mended_ = jpeg::Mender().mend(bytes_).file;
  if (!mended_.empty()) bytes_ = mended_;
}

}  // namespace cudaimage
