#include "engine/api/results.hpp"

#include "engine/runtime/activity.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/runtime/strided.hpp"

namespace cudaimage {
namespace api {
namespace {

// Calls copy(stream) after `fences`, and waits for it.
void copy_now(const DevicePtr& device, std::span<const Fence> fences,
              const std::function<void(Stream&)>& copy) {
  const Activity activity;
  const Context::Scope scope(device->context());
  StreamLease lease(device);
  for (const Fence& fence : fences) lease.stream().follow(fence);
  copy(lease.stream());
  lease.wait(Waiting::Eager);
}

// The driver would fill pageable memory too, but slowly, and on one thread.
void copy_picture(const DevicePtr& device, const ImageView& to, const Picture& from) {
  const ImageLayout layout = ImageLayout::aligned(to.format, to.width, to.height);
  PooledBuffer staging;
  copy_now(device, {&from.written, 1}, [&](Stream& stream) {
    if (stream.on_gpu() && is_pageable(to.planes[0].data))
      staging = device->take(Memory::Pinned, layout.size);
    stream.copy(staging ? layout.view(staging->data()) : to, from.view);
  });
  if (!staging) return;
  const Activity activity;
  for (int plane = 0; plane < to.info().plane_count; ++plane) {
    const Plane rows = layout.view(staging->data()).planes[plane];
    copy_on_host(to.plane_bytes(plane), StridedSamples{rows.data, rows.stride, 1, 1, false});
  }
}

// Without a stream, the host waits.
void await(std::span<const Fence> fences, std::optional<cudaStream_t> stream) {
  if (std::ranges::all_of(fences, &Fence::known_reached)) return;
  const Activity activity;
  for (const Fence& fence : fences) stream ? fence.hold_back(*stream) : fence.wait(Waiting::Eager);
}

template <class Handle>
auto& ready(const Handle& handle) {
  auto& state = *Access::state(handle);
  state.wait();
  return state;
}

Pixels exported(const Image& image, std::optional<cudaStream_t> stream) {
  const Picture& picture = ready(image);
  await({&picture.written, 1}, stream);
  if (picture.memory) picture.memory->note_export();
  const ImageView& view = picture.view;
  return {view.format, view.width, view.height, view.planes, view.colorimetry, picture.interlaced};
}

void* exported(const Tensor& tensor, std::optional<cudaStream_t> stream) {
  TensorState& state = ready(tensor);
  await(state.written, stream);
  state.memory->note_export();
  return state.memory->data();
}

}  // namespace

Allocation::Allocation(SharedDevice& device, size_t size) {
  if (device.on_gpu()) {
    const std::shared_ptr<Quarantine>& quarantine = device.quarantine(Quarantine::AnyStream);
    quarantine->release();
    quarantine_ = quarantine;
  }
  buffer_ = device.take(device.image_memory(), size);
}

Allocation::~Allocation() {
  const std::shared_ptr<Quarantine> quarantine = is_exported_ ? quarantine_.lock() : nullptr;
  if (quarantine) quarantine->add(std::move(buffer_));
}

void check_picture(Format format, int width, int height) {
  constexpr int kLongestSide = 1 << 20;
  check_range("the format", static_cast<int>(format), 0, static_cast<int>(Format::RGBA64_LE));
  check_range("the width", width, 1, kLongestSide);
  check_range("the height", height, 1, kLongestSide);
}

ImageView checked_view(const Pixels& pixels) {
  check_picture(pixels.format, pixels.width, pixels.height);
  ImageView view{pixels.format, pixels.width, pixels.height, {}, pixels.colorimetry};
  const FormatInfo& info = view.info();
  for (int index = 0; index < info.plane_count; ++index) {
    const auto [data, stride] = view.planes[index] = pixels.planes[index];
    const std::string name = "plane " + std::to_string(index) + " of the " + info.name + " picture";
    if (!data) throw std::invalid_argument(name + " has no address");
    if (stride < static_cast<ptrdiff_t>(view.row_bytes(index))) {
      throw std::invalid_argument(name + " has a stride of " + std::to_string(stride) + ", but rows of " +
                                  std::to_string(view.row_bytes(index)) + " bytes");
    }
    if (!is_aligned(data, info.sample_bytes) || stride % info.sample_bytes != 0)
      throw std::invalid_argument(name + " is not aligned to its samples");
  }
  return view;
}

void Result::wait() const {
  signal->wait_for(std::chrono::milliseconds(1));  // for its spinning
  signal->wait();
  if (failure) std::rethrow_exception(failure);
}

std::string Result::error() const {
  try {
    wait();
    return "";
  } catch (const std::exception& cause) {
    return cause.what();
  }
}

void Picture::allocate(SharedDevice& device, Format format, int width, int height,
                       const Colorimetry& colorimetry) {
  const ImageLayout layout = ImageLayout::aligned(format, width, height);
  memory = std::make_shared<Allocation>(device, layout.size);
  view = layout.view(memory->data(), colorimetry);
}

void Picture::allocate_like(const Picture& input, SharedDevice& device) {
  allocate(device, input.view.format, input.view.width, input.view.height, input.view.colorimetry);
}

uint8_t* TensorState::slot(size_t index, SharedDevice& device) {
  const std::lock_guard lock(mutex);
  if (!memory) memory.emplace(device, std::max<size_t>(reports.size() * settings.slot_bytes(), 1));
  return memory->data() + index * settings.slot_bytes();
}

}  // namespace api

using api::Access;
using api::ready;

std::string Image::error() const { return Access::state(*this)->error(); }
std::string Image::damage() const { return ready(*this).provenance.damage; }
int Image::width() const { return ready(*this).view.width; }
int Image::height() const { return ready(*this).view.height; }
Format Image::format() const { return ready(*this).view.format; }
Orientation Image::orientation() const { return ready(*this).provenance.orientation; }
Pixels Image::pixels() const { return api::exported(*this, std::nullopt); }
Pixels Image::pixels(CUstream_st* stream) const { return api::exported(*this, stream); }

void Image::wait() const {
  const Fence& written = ready(*this).written;
  api::await({&written, 1}, std::nullopt);
}

void Image::copy_to(const Pixels& target) const {
  const api::Picture& picture = ready(*this);
  const ImageView view = api::checked_view(target);
  check_output(view, picture.view);
  api::copy_picture(client_->device(), view, picture);
}

std::vector<std::byte> Image::to_host() const {
  const ImageLayout layout = ImageLayout::aligned(format(), width(), height(), 1);
  std::vector<std::byte> bytes(layout.size);
  copy_to({layout.format, layout.width, layout.height,
           layout.view(reinterpret_cast<uint8_t*>(bytes.data())).planes});
  return bytes;
}

Image Image::copy(const Device& device) const {
  wait();
  const ImageLayout layout = ImageLayout::aligned(format(), width(), height(), 1);
  const DevicePtr& target = Access::client(device)->device();
  const auto picture = std::make_shared<api::Picture>(api::Picture{{state_->signal}});
  picture->interlaced = state_->interlaced;
  picture->provenance = state_->provenance;
  const Activity activity;
  picture->memory = std::make_shared<api::Allocation>(*target, layout.size);
  picture->view = layout.view(picture->memory->data(), state_->view.colorimetry);
  api::copy_picture(target->on_gpu() ? target : client_->device(), picture->view, *state_);
  return Access::make<Image>(Access::client(device), picture);
}

Device Image::device() const { return Access::device(Access::client(*this)); }

std::string Jpeg::error() const { return Access::state(*this)->error(); }
const std::vector<std::byte>& Jpeg::bytes() const& { return ready(*this).bytes; }
int Jpeg::quality() const { return ready(*this).quality; }

const tensor::Settings& Tensor::settings() const { return Access::state(*this)->settings; }
size_t Tensor::size() const { return Access::state(*this)->reports.size(); }
Device Tensor::device() const { return Access::device(Access::client(*this)); }
const std::string& Tensor::error(size_t slot) const { return ready(*this).reports.at(slot).fault; }
const tensor::Geometry& Tensor::geometry(size_t slot) const { return ready(*this).reports.at(slot).geometry; }
bool Tensor::had_slow_files() const { return ready(*this).had_slow_files; }
void* Tensor::data() const { return api::exported(*this, std::nullopt); }
void* Tensor::data(CUstream_st* stream) const { return api::exported(*this, stream); }

bool Tensor::wait_for(std::chrono::nanoseconds time) const {
  return Access::state(*this)->signal->wait_for(time);
}

void Tensor::wait() const {
  const std::vector<Fence>& written = ready(*this).written;
  api::await(written, std::nullopt);
}

void Tensor::copy_to(void* target) const {
  const api::TensorState& state = ready(*this);
  api::copy_now(client_->device(), state.written,
                [&](Stream& stream) { stream.copy(target, state.memory->data(), size_bytes()); });
}

Tensor Tensor::copy(const Device& device) const {
  wait();
  const auto state = std::make_shared<api::TensorState>(settings(), size());
  state->signal = state_->signal;
  state->reports = state_->reports;
  const Activity activity;
  const DevicePtr& target = Access::client(device)->device();
  uint8_t* values = state->slot(0, *target);
  api::copy_now(target->on_gpu() ? target : client_->device(), {},
                [&](Stream& stream) { stream.copy(values, state_->memory->data(), size_bytes()); });
  return Access::make<Tensor>(Access::client(device), state);
}

Tensor Tensor::without_errors() const {
  wait();
  const auto state = std::make_shared<api::TensorState>(settings(), 0);
  state->signal = state_->signal;
  const auto is_good = [](const tensor::SlotReport& report) { return report.fault.empty(); };
  const std::vector<tensor::SlotReport>& reports = state_->reports;
  std::ranges::copy_if(reports, std::back_inserter(state->reports), is_good);
  const Activity activity;
  const DevicePtr& device = client_->device();
  uint8_t* next = state->slot(0, *device);
  api::copy_now(device, {}, [&](Stream& stream) {
    for (auto first = reports.begin(); first != reports.end();) {
      const auto end = std::find_if_not(first, reports.end(), is_good);
      const size_t bytes = (end - first) * settings().slot_bytes();
      stream.copy(next, state_->slot(first - reports.begin(), *device), bytes);
      next += bytes;
      first = std::find_if(end, reports.end(), is_good);
    }
  });
  return Access::make<Tensor>(client_, state);
}

}  // namespace cudaimage
