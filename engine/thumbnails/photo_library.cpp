#include "engine/thumbnails/photo_library.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <locale>
#include <tuple>

#include "cudaimage/cudaimage.hpp"

namespace cudaimage::thumbnails {
namespace {

constexpr std::string_view kJpegExtensions[] = {".jpg", ".jpeg", ".jpe", ".jfif"};
constexpr std::string_view kOtherExtensions[] = {".png",  ".webp", ".gif",  ".bmp", ".tif",
                                                 ".tiff", ".avif", ".heic", ".heif"};

bool has_extension(const fs::path& path, std::span<const std::string_view> extensions) {
  std::string own = path.extension();
  for (char& letter : own) letter = std::tolower(letter, std::locale::classic());
  return std::ranges::count(extensions, own) > 0;
}

// macOS keeps a file's attributes in a twin whose name starts with "._".
bool is_photo(const fs::path& name) {
  return !name.native().starts_with("._") &&
         (has_extension(name, kJpegExtensions) || has_extension(name, kOtherExtensions));
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path real_path_of(const fs::path& folder) {
  const fs::path real = fs::weakly_canonical(fs::absolute(folder));
  return real.has_filename() ? real : real.parent_path();
}

bool is_earlier(const timespec& one, const timespec& other) {
  return std::tie(one.tv_sec, one.tv_nsec) < std::tie(other.tv_sec, other.tv_nsec);
}

bool could_be_a_thumbnail(const fs::path& path, int size) {
  try {
    const FileInfo info = File::at(path).info();
    return std::max(info.width, info.height) <= size;
  } catch (const UnusableFile&) {
    return false;
  }
}

// Returns errno, or 0.
int write_and_close(int descriptor, std::span<const std::byte> bytes, const timespec& time) {
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) error = errno;
    if (count > 0) bytes = bytes.subspan(count);
  }
  const timespec times[] = {time, time};
  futimens(descriptor, times);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

}  // namespace

PhotoLibrary::PhotoLibrary(fs::path source, const fs::path& destination, std::vector<int> sizes)
    : source_(std::move(source)),
      real_source_(real_path_of(source_)),
      destination_(real_path_of(destination)),
      sizes_(std::move(sizes)) {
  if (!fs::is_directory(source_)) throw std::invalid_argument("the source is not a folder");
  if (destination_ == real_source_ || is_output(real_source_))
    throw std::invalid_argument("the thumbnails would lie among the photos: name another destination");
  clock_gettime(CLOCK_REALTIME, &start_);
}

// Within the source, the whole destination is left out, for the sizes of other runs.
bool PhotoLibrary::is_output(const fs::path& real_path) const {
  if (!is_within(real_source_, destination_)) return is_within(real_path, destination_);
  return std::ranges::any_of(
      sizes_, [&](int size) { return is_within(real_path, destination_ / std::to_string(size)); });
}

bool PhotoLibrary::is_source(const fs::path& real_path) const {
  return is_within(real_path, real_source_) && !is_output(real_path);
}

struct PhotoLibrary::Walk {
  const PhotoLibrary& library;
  const Report& report;
  const std::atomic<bool>& stops;
  std::vector<std::string> photos{};
  std::vector<fs::path> open_folders{};  // a link may lead back to one

  void enter(const fs::path& relative) {
    const fs::path folder = library.source_ / relative;
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    const auto leads_back = [&](const fs::path& open) { return is_within(open, real); };
    if (!error && (library.is_output(real) || std::ranges::any_of(open_folders, leads_back))) return;
    std::vector<fs::path> folders;
    const size_t first = photos.size();
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator() && !stops;
         entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (std::error_code unknown; entry->is_directory(unknown)) {
        folders.push_back(relative / name);
      } else if (is_photo(name)) {
        photos.push_back(relative / name);
      }
    }
    if (error) report(folder, error.message());
    std::sort(photos.begin() + static_cast<ptrdiff_t>(first), photos.end());
    std::ranges::sort(folders);
    open_folders.push_back(real);
    for (const fs::path& inner : folders) enter(inner);
    open_folders.pop_back();
  }
};

std::vector<std::string> PhotoLibrary::find_photos(const Report& report,
                                                   const std::atomic<bool>& stops) const {
  Walk walk{*this, report, stops};
  walk.enter({});
  return std::move(walk.photos);
}

fs::path PhotoLibrary::thumbnail_of(const std::string& photo, int size) const {
  return destination_ / std::to_string(size) /
         (has_extension(photo, kJpegExtensions) ? photo : photo + ".jpg");
}

// A photo's ctime moves also when an older file is copied over it, and no camera's clock can set it.
PhotoLibrary::Need PhotoLibrary::need_of(const std::string& photo, bool even_if_current) const {
  struct stat original {};
  if (stat(path_of(photo).c_str(), &original) != 0)
    throw std::runtime_error(std::generic_category().message(errno));
  if (std::error_code none;
      !has_extension(photo, kJpegExtensions) && fs::exists(path_of(photo + ".jpg"), none))
    throw std::runtime_error("the same name with .jpg is another photo's, which takes its thumbnail's place");
  Need need{{}, static_cast<size_t>(original.st_size)};
  for (const int size : sizes_) {
    const fs::path path = thumbnail_of(photo, size);
    // A power cut can leave an empty file.
    if (struct stat old{}; stat(path.c_str(), &old) == 0 && old.st_size > 0) {
      if (old.st_dev == original.st_dev && old.st_ino == original.st_ino)
        throw std::runtime_error("a link makes it its own thumbnail");
      if (!even_if_current && is_earlier(original.st_ctim, old.st_mtim)) continue;
      if (!could_be_a_thumbnail(path, size))
        throw std::runtime_error("the file in its thumbnail's place is no thumbnail of size " +
                                 std::to_string(size) + ", so it is kept");
    }
    need.sizes.push_back(size);
  }
  return need;
}

void PhotoLibrary::make_folder(const fs::path& folder) const {
  const std::lock_guard lock(mutex_);
  if (made_folders_.contains(folder)) return;
  if (is_source(fs::weakly_canonical(folder)))
    throw std::runtime_error("a link leads its thumbnail among the photos");
  fs::create_directories(folder);
  made_folders_.insert(folder);
}

// The thumbnail gets the time at which the run began, so a photo that changes during the run is done again.
void PhotoLibrary::write(const std::string& photo, int size, std::span<const std::byte> file) const {
  const fs::path path = thumbnail_of(photo, size);
  make_folder(path.parent_path());
  const fs::path partial =
      path.parent_path() / (".cudaimage-" + std::to_string(getpid()) + "-" + std::to_string(written_++));
  const int descriptor =
      open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
  int error = descriptor < 0 ? errno : write_and_close(descriptor, file, start_);
  if (error == 0 && rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(partial.c_str());
  throw std::system_error(error, std::generic_category());
}

}  // namespace cudaimage::thumbnails
