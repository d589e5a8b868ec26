// Decodes, filters, scales and encodes pictures on an NVIDIA GPU, or without one on the CPU. See
// docs/library.md.
//
// Any thread may call anything. An operation returns before its work is done, and its result waits where it
// is read. If the work fails, error() gives the cause, reading the result throws it, and so do the results
// made from it. The other pictures of a batch are not affected.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "cudaimage/options.hpp"
#include "cudaimage/tensor.hpp"

struct CUctx_st;     // a CUcontext points at one
struct CUstream_st;  // and so does a cudaStream_t

namespace cudaimage {

namespace api {
struct Access;
class Client;
struct DenoiserState;
struct EncoderState;
struct JpegState;
struct MotionState;
struct Picture;
struct TensorState;
}  // namespace api

// Where a picture's samples lie. Planes and strides are aligned to a sample.
struct Pixels {
  Format format = Format::RGB;
  int width = 0, height = 0;
  std::array<Plane, kMaxPlanes> planes{};
  Colorimetry colorimetry{};
  bool interlaced = false;  // the filters then take each field as a picture
};

// Height x width x channels with any strides, as in NumPy. They count bytes, and may be negative.
struct Array {
  const void* data = nullptr;
  bool on_device = false;
  Format format = Format::RGB;  // grey or packed RGB
  int width = 0, height = 0;
  ptrdiff_t row_stride = 0, pixel_stride = 0, channel_stride = 0;
  std::vector<std::byte> icc_profile{};  // for encode()
};

// What a file's header says.
struct FileInfo {
  int width, height;  // as viewers show it
  Orientation orientation;
  int channels, bits;
  bool is_progressive;
};

// A JPEG file, as bytes or as a path.
class CUDAIMAGE_API File {
 public:
  File(std::vector<std::byte> bytes);
  File(std::span<const std::byte> bytes) : File(std::vector(bytes.begin(), bytes.end())) {}
  // Without a copy. The bytes stay as they are until the work is done, and `owner` is held that long.
  File(std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}
  // It is read on one of the library's threads.
  static File at(std::filesystem::path path);

  FileInfo info() const;  // throws UnusableFile

 private:
  friend api::Access;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  std::optional<std::filesystem::path> path_;
};

class Device;

// A picture on a device. It never changes, and copies share its pixels.
class CUDAIMAGE_API Image {
 public:
  std::string error() const;   // empty if there is a picture
  std::string damage() const;  // what was wrong with its file's scans; empty if nothing was

  int width() const;
  int height() const;
  Format format() const;
  Orientation orientation() const;  // what a viewer would still have to do

  void wait() const;
  // In the device's memory, for reading. The first waits for the work. The second makes `stream` wait for it.
  Pixels pixels() const;
  Pixels pixels(CUstream_st* stream) const;
  // Into host or device memory, in the same format and size.
  void copy_to(const Pixels& target) const;
  // Plane after plane, with no gap between rows.
  std::vector<std::byte> to_host() const;
  Image copy(const Device& device) const;  // laid out like that too
  Device device() const;

 private:
  friend api::Access;
  std::shared_ptr<api::Client> client_;
  std::shared_ptr<api::Picture> state_;
};

// An encoded file.
class CUDAIMAGE_API Jpeg {
 public:
  std::string error() const;
  const std::vector<std::byte>& bytes() const&;
  std::vector<std::byte> bytes() const&& { return bytes(); }
  operator std::vector<std::byte>() const { return bytes(); }
  int quality() const;  // after any limit on the size

 private:
  friend api::Access;
  std::shared_ptr<api::Client> client_;
  std::shared_ptr<api::JpegState> state_;
};

// A model's input, with a slot for each picture. The slot of a bad or damaged file is zero.
class CUDAIMAGE_API Tensor {
 public:
  const tensor::Settings& settings() const;
  size_t size() const;  // in slots
  std::array<int, 4> shape() const { return settings().shape(static_cast<int>(size())); }
  size_t size_bytes() const { return size() * settings().slot_bytes(); }
  Device device() const;

  // Whether it was ready in time. Everything below waits.
  bool wait_for(std::chrono::nanoseconds time) const;
  void wait() const;
  const std::string& error(size_t slot) const;
  const tensor::Geometry& geometry(size_t slot) const;
  // Files such as progressive ones take a GPU milliseconds. With them, keep more batches under way.
  bool had_slow_files() const;

  // In the device's memory. The second makes `stream` wait in place of the host, as far as it can.
  void* data() const;
  void* data(CUstream_st* stream) const;
  void copy_to(void* target) const;  // size_bytes() of host or device memory
  Tensor copy(const Device& device) const;
  Tensor without_errors() const;  // a copy of the good slots

  // Puts images into these slots, such as those of files that another decoder had to read. No other thread
  // may use the tensor meanwhile.
  void refill(std::span<const size_t> slots, std::span<const Image> images,
              std::span<const tensor::Variation> variations = {});

 private:
  friend api::Access;
  std::shared_ptr<api::Client> client_;
  std::shared_ptr<api::TensorState> state_;
};

// A GPU or the CPU. All Devices of one CUDA context share its memory pool and its scheduler. The last of a
// Device, its copies and their results waits for their work when it goes.
class CUDAIMAGE_API Device {
 public:
  // The current GPU if it can be used, else the CPU. GST_CUDAIMAGE_BACKEND=cuda or cpu insists on one.
  Device();
  // These two throw NoDevice. The first takes the primary context; -1 is the thread's current GPU.
  static Device gpu(int number = -1);
  static Device in_context(CUctx_st* context);
  static Device cpu();
  static bool has_driver();

  // Another Device in the same context, with so many threads to read, parse and plan. The default is at
  // most 8. With 0, a call does all its work before it returns, which is quickest for one picture.
  Device with_threads(int threads) const;

  bool on_gpu() const { return number() >= 0; }
  int number() const;  // -1 for the CPU

  Image decode(const File& file, const DecodeOptions& options = {}) const;
  std::vector<Image> decode(std::span<const File> files, const DecodeOptions& options = {}) const;

  // From files straight to a tensor, with Pillow's pixels. `variations` is empty, or has one for each file.
  Tensor load(std::span<const File> files, const tensor::Settings& settings,
              std::span<const tensor::Variation> variations = {}) const;

  // The caller's memory stays as it is while the image or work on it lives, and `owner` is held that long. A
  // GPU uploads host memory. Device memory is read after the work that `stream` has now.
  Image wrap_host(const Pixels& pixels, std::shared_ptr<const void> owner = {}) const;
  Image wrap_device(const Pixels& pixels, CUstream_st* stream = nullptr,
                    std::shared_ptr<const void> owner = {}) const;
  // The arrays stay as they are until their images' wait() has returned. `stream` is as for wrap_device().
  std::vector<Image> copy(std::span<const Array> arrays, CUstream_st* stream = nullptr) const;
  // The same image, on whose operations this Device works. It comes from the same context.
  Image share(const Image& image) const;

  // Ends the work of this Device and its copies, now and later. What was not finished has failed.
  void cancel() const;

 private:
  friend api::Access;
  explicit Device(std::shared_ptr<api::Client> client) : client_(std::move(client)) {}

  std::shared_ptr<api::Client> client_;
};

// Each operation takes one image, or a batch of any sizes and formats from one context, which share launches.
CUDAIMAGE_API Image median(const Image& image, const MedianOptions& options = {});
CUDAIMAGE_API std::vector<Image> median(std::span<const Image> images, const MedianOptions& options = {});

CUDAIMAGE_API Image bilateral(const Image& image, const BilateralOptions& options = {});
CUDAIMAGE_API std::vector<Image> bilateral(std::span<const Image> images,
                                           const BilateralOptions& options = {});

CUDAIMAGE_API Image joint_bilateral(const Image& map, const Image& guide,
                                    const JointBilateralOptions& options = {});
CUDAIMAGE_API std::vector<Image> joint_bilateral(std::span<const Image> maps, std::span<const Image> guides,
                                                 const JointBilateralOptions& options = {});

CUDAIMAGE_API Image resize(const Image& image, const ResizeOptions& options);
CUDAIMAGE_API std::vector<Image> resize(std::span<const Image> images, const ResizeOptions& options);
CUDAIMAGE_API std::vector<Image> resize_each(std::span<const Image> images,
                                             std::span<const ResizeOptions> options);

// A damaged picture is covered whole, since what is to be hidden can lie anywhere in it.
CUDAIMAGE_API Image mask(const Image& image, const MaskOptions& options);
CUDAIMAGE_API std::vector<Image> mask(std::span<const Image> images, const MaskOptions& options);
CUDAIMAGE_API std::vector<Image> mask_each(std::span<const Image> images,
                                           std::span<const MaskOptions> options);

CUDAIMAGE_API Jpeg encode(const Image& image, const EncodeOptions& options = {});
CUDAIMAGE_API std::vector<Jpeg> encode(std::span<const Image> images, const EncodeOptions& options = {});

CUDAIMAGE_API Tensor to_tensor(const Image& image, const tensor::Settings& settings);
CUDAIMAGE_API Tensor to_tensor(std::span<const Image> images, const tensor::Settings& settings,
                               std::span<const tensor::Variation> variations = {});

// The bilateral filter for the frames of one camera, in the order of the calls, with `history`.
class CUDAIMAGE_API Denoiser {
 public:
  explicit Denoiser(const BilateralOptions& options = {.strength = Strength::Auto, .history = 8});

  Image operator()(const Image& frame);
  std::vector<Image> operator()(std::span<const Image> frames);
  double noise() const;  // luma's standard deviation in the last frame that is done

 private:
  std::shared_ptr<api::DenoiserState> state_;
};

struct Motion {
  bool active = false;             // from the start of motion until `hold` has passed without any
  std::vector<Rectangle> areas{};  // that move now, in the frame's own pixels
};

// Watches the frames of one camera, in the order of the calls. A call waits for its frames, and throws the
// error of one that has failed. A damaged frame only lets time pass.
class CUDAIMAGE_API MotionDetector {
 public:
  explicit MotionDetector(const MotionOptions& options = {}, double frames_a_second = 30);

  Motion operator()(const Image& frame, std::optional<double> seconds = {});
  std::vector<Motion> operator()(std::span<const Image> frames, std::span<const double> seconds = {});

 private:
  std::shared_ptr<api::MotionState> state_;
};

// Encodes the frames of one camera, in the order of the calls, and holds `bitrate`. A frame that is too large
// at any quality fails.
class CUDAIMAGE_API Encoder {
 public:
  explicit Encoder(const EncodeOptions& options, double frames_a_second = 30);

  Jpeg operator()(const Image& frame, std::optional<double> seconds = {});
  std::vector<Jpeg> operator()(std::span<const Image> frames);

 private:
  std::shared_ptr<api::EncoderState> state_;
};

}  // namespace cudaimage
