// The files of `cudaimage thumbnails`: which photos there are, and where their thumbnails go.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace cudaimage::thumbnails {

namespace fs = std::filesystem;

// Photos are named by their path below the source folder. Any thread may call anything.
class PhotoLibrary {
 public:
  using Report = std::function<void(const fs::path&, const std::string& cause)>;

  // Throws std::invalid_argument if the source is no folder, or the thumbnails would lie among the photos.
  PhotoLibrary(fs::path source, const fs::path& destination, std::vector<int> sizes);

  // Those of each folder are together, and sorted. A folder that cannot be read is reported.
  std::vector<std::string> find_photos(const Report& report, const std::atomic<bool>& stops) const;

  fs::path path_of(const std::string& photo) const { return source_ / photo; }
  const std::vector<int>& sizes() const { return sizes_; }

  struct Need {
    std::vector<int> sizes;
    size_t file_bytes;
  };

  // These throw std::runtime_error with the cause. write() throws std::system_error for the destination's.
  Need need_of(const std::string& photo, bool even_if_current) const;
  void write(const std::string& photo, int size, std::span<const std::byte> file) const;

 private:
  struct Walk;

  fs::path thumbnail_of(const std::string& photo, int size) const;
  bool is_output(const fs::path& real_path) const;
  bool is_source(const fs::path& real_path) const;
  void make_folder(const fs::path& folder) const;

  fs::path source_, real_source_, destination_;
  std::vector<int> sizes_;
  timespec start_{};
  mutable std::atomic<uint64_t> written_ = 0;
  mutable std::mutex mutex_;
  mutable std::set<std::string> made_folders_;
};

}  // namespace cudaimage::thumbnails
