#include "engine/thumbnails/thumbnailer.hpp"

#include <algorithm>
#include <utility>

#include "engine/api/results.hpp"
#include "engine/operations/xmp.hpp"

namespace cudaimage::thumbnails {

// Each thread takes a few photos through all the steps, so memory does not grow with the library.
Thumbnailer::Thumbnailer(const Device& device, fs::path source, const fs::path& destination,
                         Settings settings)
    : device_(device.with_threads(0)),
      settings_(std::move(settings)),
      library_(std::move(source), destination, settings_.sizes) {
  start_thread(&Thumbnailer::find_and_share);
}

void Thumbnailer::start_thread(void (Thumbnailer::*work)()) {
  const std::lock_guard lock(mutex_);
  run_async([this, work] {
    try {
      (this->*work)();
    } catch (const std::exception& error) {
      end_with(error.what());
    }
    const std::lock_guard own_lock(mutex_);
    --threads_;
    thread_ended_.notify_all();
  });
  ++threads_;
}

void Thumbnailer::find_and_share() {
  constexpr int kMostForAGpu = 24;
  photos_ = library_.find_photos(
      [this](const fs::path& folder, const std::string& cause) {
        const std::lock_guard lock(mutex_);
        progress_.faults.push_back({folder, cause});
      },
      stops_);
  {
    const std::lock_guard lock(mutex_);
    progress_.photos = photos_.size();
  }
  const int usual = device_.on_gpu() ? std::min(usable_cores(), kMostForAGpu) : usable_cores();
  for (int count = settings_.threads > 0 ? settings_.threads : usual; count > 0; --count)
    start_thread(&Thumbnailer::work);
}

void Thumbnailer::work() {
  for (std::vector<Photo> batch; !(batch = take_batch()).empty();) finish(decode(std::move(batch)));
}

// On a GPU, small photos share launches.
std::vector<Thumbnailer::Photo> Thumbnailer::take_batch() {
  constexpr size_t kMostPhotos = 8, kEnoughBytes = size_t{2} << 20;
  std::vector<Photo> batch;
  for (size_t bytes = 0;
       !stops_ && batch.size() < (device_.on_gpu() ? kMostPhotos : 1) && bytes < kEnoughBytes;) {
    const size_t number = next_++;
    if (number >= photos_.size()) break;
    try {
      PhotoLibrary::Need need = library_.need_of(photos_[number], settings_.force);
      if (need.sizes.empty()) {
        const std::lock_guard lock(mutex_);
        ++progress_.current;
        continue;
      }
      bytes += need.file_bytes;
      batch.push_back({number, std::move(need.sizes)});
    } catch (const std::runtime_error& error) {
      fail(number, error.what());
    }
  }
  return batch;
}

std::vector<Thumbnailer::Photo> Thumbnailer::decode(std::vector<Photo> batch) {
  std::vector<File> files;
  files.reserve(batch.size());
  for (const Photo& photo : batch) files.push_back(File::at(library_.path_of(photos_[photo.number])));
  const std::vector<Image> images = device_.decode(files, settings_.decoding);
  std::vector<Photo> decoded;
  for (size_t index = 0; index < batch.size(); ++index) {
    Photo& photo = batch[index];
    photo.image = images[index];
    std::string cause = photo.image.error();
    if (cause.empty() && !settings_.keeps_damaged) cause = photo.image.damage();
    if (cause.empty()) {
      decoded.push_back(std::move(photo));
    } else if (cause.starts_with("not a JPEG")) {
      const std::lock_guard lock(mutex_);
      progress_.strays.push_back({photo.number, library_.path_of(photos_[photo.number])});
    } else {
      fail(photo.number, cause);
    }
  }
  return decoded;
}

void Thumbnailer::finish(std::vector<Photo> batch) {
  std::vector<Image> images;
  images.reserve(batch.size());
  for (const Photo& photo : batch) images.push_back(photo.image);
  if (settings_.denoise) images = bilateral(images, {.strength = Strength::Auto});

  // With a colour for each pixel, the encoder can halve chroma without blurring it.
  std::vector<Image> sources;
  std::vector<ResizeOptions> scalings;
  for (size_t index = 0; index < batch.size(); ++index) {
    const bool is_grey = format_info(batch[index].image.format()).model == ColorModel::Grey;
    for (const int size : batch[index].sizes) {
      sources.push_back(images[index]);
      scalings.push_back({.width = size,
                          .height = size,
                          .fit = Fit::Contain,
                          .method = settings_.method,
                          .format = is_grey ? Format::GRAY8 : Format::RGB,
                          .colorimetry = Colorimetry{},
                          .background = settings_.encoding.background});
    }
  }
  const std::vector<Jpeg> files = encode(resize_each(sources, scalings), settings_.encoding);

  auto file = files.begin();
  for (Photo& photo : batch) {
    for (const int size : photo.sizes) write(photo, size, *file++);
    if (stops_) return;
    if (!photo.fault.empty()) {
      fail(photo.number, photo.fault);
      continue;
    }
    const std::lock_guard lock(mutex_);
    ++progress_.made;
  }
}

void Thumbnailer::write(Photo& photo, int size, const Jpeg& file) {
  if (const std::string error = file.error(); !error.empty() || stops_) {
    photo.fault = error;
    return;
  }
  try {
    library_.write(photos_[photo.number], size, file.bytes());
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    photo.fault = "its thumbnail cannot be written: " + error.code().message();
    if (code == ENOSPC || code == EDQUOT || code == EROFS)
      end_with("the destination takes no more: " + error.code().message());
  } catch (const std::runtime_error& error) {
    photo.fault = error.what();
  }
}

// Where the picture lay before it was turned is not known, so the XMP's regions cannot be kept.
void Thumbnailer::add_stray(size_t number, const Image& image, std::span<const uint8_t> exif,
                            std::string_view xmp) {
  try {
    const auto picture = std::make_shared<api::Picture>((image.wait(), *api::Access::state(image)));
    jpeg::Metadata metadata = picture->provenance.file ? *picture->provenance.file : jpeg::Metadata{};
    metadata.exif.assign(exif.begin(), exif.end());
    metadata.xmp = xmp_rights(xmp);
    picture->provenance.file = std::make_shared<const jpeg::Metadata>(std::move(metadata));
    finish({{number, library_.need_of(photos_.at(number), settings_.force).sizes,
             device_.share(api::Access::make<Image>(api::Access::client(image), picture))}});
  } catch (const std::runtime_error& error) {
    fail(number, error.what());
  }
}

void Thumbnailer::fail(size_t number, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (stops_) return;
  ++progress_.failed;
  progress_.faults.push_back({library_.path_of(photos_.at(number)), cause});
}

void Thumbnailer::end_with(const std::string& error) {
  const std::lock_guard lock(mutex_);
  if (!stops_.exchange(true)) progress_.fatal_error = error;
}

Progress Thumbnailer::wait_for_end(std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  progress_.has_ended = thread_ended_.wait_for(lock, longest, [this] { return threads_ == 0; });
  Progress now = progress_;
  progress_.faults.clear();
  progress_.strays.clear();
  return now;
}

void Thumbnailer::stop() {
  stops_ = true;
  device_.cancel();
  std::unique_lock lock(mutex_);
  thread_ended_.wait(lock, [this] { return threads_ == 0; });
}

}  // namespace cudaimage::thumbnails
