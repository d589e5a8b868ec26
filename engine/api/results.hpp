// What lies behind the public handles.
#pragma once

#include "cudaimage/cudaimage.hpp"
#include "engine/api/client.hpp"
#include "engine/operations/tensor_slots.hpp"

namespace cudaimage::api {

// A result's memory. Once its address has been handed out, the caller's kernels may read it for longer than
// it lives.
class Allocation {
 public:
  Allocation(SharedDevice& device, size_t size);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  uint8_t* data() const { return buffer_->data(); }
  void note_export() { is_exported_ = true; }

 private:
  PooledBuffer buffer_;
  std::weak_ptr<Quarantine> quarantine_;
  std::atomic<bool> is_exported_ = false;
};

// Its other members may be read once the signal is set.
struct Result {
  SignalPtr signal;
  std::exception_ptr failure{};

  void wait() const;  // throws the failure
  std::string error() const;

  // What `work` throws is this result's failure alone.
  template <class Work>
  void attempt(Work work) {
    try {
      failure = nullptr;
      work();
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
};

// What a picture inherits from its file.
struct Provenance {
  std::shared_ptr<const jpeg::Metadata> file{};
  jpeg::Derivation derivation{};
  Orientation orientation = Orientation::Upright;
  bool has_swapped_sides = false;
  std::string damage{};
  bool is_suspect = false;  // it is damaged, or its pixels may lie in the wrong places
};

struct Picture : Result {
  ImageView view{};
  bool interlaced = false;
  std::shared_ptr<Allocation> memory{};
  std::shared_ptr<const void> owner{};  // of the caller's memory
  Fence written{};
  Provenance provenance{};

  void allocate(SharedDevice& device, Format format, int width, int height, const Colorimetry& colorimetry);
  void allocate_like(const Picture& input, SharedDevice& device);
};

using PicturePtr = std::shared_ptr<Picture>;

struct JpegState : Result {
  std::vector<std::byte> bytes{};
  int quality = 0;
};

struct TensorState : Result {
  TensorState(const tensor::Settings& own, size_t count) : settings(own), reports(count) {}

  // The first task that starts takes the memory, so a batch that is only queued has none.
  uint8_t* slot(size_t index, SharedDevice& device);

  tensor::Settings settings;
  std::vector<tensor::SlotReport> reports;
  std::mutex mutex;
  std::optional<Allocation> memory;
  std::vector<Fence> written;
  std::atomic<bool> had_slow_files = false;
};

// These throw std::invalid_argument for what describes no picture.
void check_picture(Format format, int width, int height);
ImageView checked_view(const Pixels& pixels);

struct Access {
  template <class Handle, class State>
  static Handle make(std::shared_ptr<Client> client, std::shared_ptr<State> state) {
    Handle handle;
    handle.client_ = std::move(client);
    handle.state_ = std::move(state);
    return handle;
  }

  static Device device(std::shared_ptr<Client> client) { return Device(std::move(client)); }

  template <class Handle>
  static const std::shared_ptr<Client>& client(const Handle& handle) {
    if (!handle.client_) throw std::logic_error("this handle is empty: it was never set, or was moved from");
    return handle.client_;
  }

  template <class Handle>
  static const auto& state(const Handle& handle) {
    return client(handle), handle.state_;
  }

  static std::span<const uint8_t> bytes(const File& file) {
    return {reinterpret_cast<const uint8_t*>(file.bytes_.data()), file.bytes_.size()};
  }
  static const std::optional<std::filesystem::path>& path(const File& file) { return file.path_; }
};

}  // namespace cudaimage::api
