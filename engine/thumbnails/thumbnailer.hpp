// The work of `cudaimage thumbnails`.
#pragma once

#include <condition_variable>

#include "cudaimage/cudaimage.hpp"
#include "engine/thumbnails/photo_library.hpp"

namespace cudaimage::thumbnails {

struct Settings {
  std::vector<int> sizes{};
  DecodeOptions decoding{.auto_orient = true, .to_srgb = true};
  ScaleMethod method = ScaleMethod::Lanczos;
  EncodeOptions encoding{.progressive = true, .metadata = MetadataChoice::Rights, .tune = Tune::Perceptual};
  bool denoise = false;
  bool keeps_damaged = false;
  bool force = false;  // also those that are up to date
  int threads = 0;     // 0 chooses
};

struct Fault {
  std::string path, cause;
};

// A file that is no JPEG, for the caller to read.
struct Stray {
  size_t number;
  std::string path;
};

// The lists hold what is new since the last time.
struct Progress {
  size_t photos = 0;  // 0 until all are found
  size_t made = 0, current = 0, failed = 0;
  std::vector<Fault> faults{};
  std::vector<Stray> strays{};
  std::string fatal_error{};  // such as a full disk, which ends the work
  bool has_ended = false;     // but for the strays
};

// Works on threads of its own from its construction on. Any thread may call anything.
class Thumbnailer {
 public:
  // Throws as PhotoLibrary does.
  Thumbnailer(const Device& device, fs::path source, const fs::path& destination, Settings settings);
  Thumbnailer(const Thumbnailer&) = delete;
  Thumbnailer& operator=(const Thumbnailer&) = delete;
  ~Thumbnailer() { stop(); }

  Progress wait_for_end(std::chrono::milliseconds longest);

  // Each stray gets one of these. Its image is upright, and `exif` starts at "Exif".
  void add_stray(size_t number, const Image& image, std::span<const uint8_t> exif, std::string_view xmp);
  void fail(size_t number, const std::string& cause);

  // Returns when no thread is writing any more, but those in add_stray.
  void stop();

 private:
  struct Photo {
    size_t number;
    std::vector<int> sizes;
    Image image{};
    std::string fault{};
  };

  void start_thread(void (Thumbnailer::*work)());
  void find_and_share();
  void work();
  std::vector<Photo> take_batch();
  std::vector<Photo> decode(std::vector<Photo> batch);
  void finish(std::vector<Photo> batch);
  void write(Photo& photo, int size, const Jpeg& file);
  void end_with(const std::string& error);

  const Device device_;
  const Settings settings_;
  const PhotoLibrary library_;
  std::vector<std::string> photos_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> stops_ = false;

  std::mutex mutex_;
  std::condition_variable thread_ended_;
  int threads_ = 0;
  Progress progress_;
};

}  // namespace cudaimage::thumbnails
