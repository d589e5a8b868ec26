#include "engine/api/results.hpp"
#include "engine/runtime/activity.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/runtime/upload.hpp"

namespace cudaimage {
namespace {

using namespace api;

Device device_in(const Context& context) {
  constexpr int kUsualThreads = 8;
  if (context.handle()) context.require_code();
  return Access::device(Client::make(SharedDevice::of(context), std::min(usable_cores(), kUsualThreads)));
}

Device default_device() {
  const std::optional<BackendChoice> choice = backend_in_environment();
  if (!choice) throw std::invalid_argument(std::string(kBackendVariable) + " is none of auto, cuda and cpu");
  try {
    return choice == BackendChoice::Cpu ? Device::cpu() : Device::gpu();
  } catch (const NoDevice&) {
    if (choice == BackendChoice::Cuda) throw;
    return Device::cpu();
  }
}

PicturePtr wrapped(const Pixels& pixels, std::shared_ptr<const void> owner) {
  return std::make_shared<Picture>(
      Picture{{std::make_shared<Signal>()}, checked_view(pixels), pixels.interlaced, {}, std::move(owner)});
}

// The picture may be read after the work that queue(stream) adds.
Task preparing(const DevicePtr& device, const PicturePtr& picture, std::function<void(Stream&)> queue) {
  auto start = [device, picture, queue = std::move(queue)] {
    if (!device->on_gpu()) return Task::Rest{};
    const auto lease = std::make_shared<StreamLease>(device);
    queue(lease->stream());
    picture->written = lease->end();
    picture->written.record();
    return Task::Rest{[lease](Waiting waiting) { lease->wait(waiting); }};
  };
  return {.start = std::move(start), .output = picture->signal, .is_ready_when_queued = true};
}

}  // namespace

Device::Device() : Device(default_device()) {}

Device Device::gpu(int number) {
  const Activity activity;
  return device_in(Context::primary(number));
}

Device Device::in_context(CUctx_st* context) {
  const Activity activity;
  Context::require_cuda(-1);
  if (!context) throw NoDevice("the CUDA context is null");
  return device_in(Context(context));
}

Device Device::cpu() {
  const Activity activity;
  return device_in({});
}

bool Device::has_driver() { return Context::has_driver(); }

Device Device::with_threads(int threads) const {
  check_range("the number of threads", threads, 0, 256);
  const Activity activity;
  return Device(Client::make(Access::client(*this)->device(), threads));
}

int Device::number() const { return Access::client(*this)->device_number(); }

void Device::cancel() const { Access::client(*this)->wait_until_idle(true); }

Image Device::share(const Image& image) const {
  if (Access::client(image)->device() != Access::client(*this)->device())
    throw std::invalid_argument("the image comes from another device or context");
  return Access::make<Image>(client_, Access::state(image));
}

// Memory that has an owner is copied on another thread.
Image Device::wrap_host(const Pixels& pixels, std::shared_ptr<const void> owner) const {
  const DevicePtr& device = Access::client(*this)->device();
  const PicturePtr picture = wrapped(pixels, std::move(owner));
  Task task = preparing(device, picture, [device, picture](Stream& stream) {
    const ImageView host = picture->view;
    picture->allocate(*device, host.format, host.width, host.height, host.colorimetry);
    upload_picture(picture->memory->data(), host, stream);
    picture->owner.reset();
  });
  task.needs_worker = on_gpu() && picture->owner;
  client_->submit({std::move(task)});
  return Access::make<Image>(client_, picture);
}

Image Device::wrap_device(const Pixels& pixels, CUstream_st* stream,
                          std::shared_ptr<const void> owner) const {
  if (!on_gpu()) throw std::invalid_argument("the CPU cannot read device memory: use wrap_host()");
  const PicturePtr picture = wrapped(pixels, std::move(owner));
  const DevicePtr& device = client_->device();
  const auto follow = [device, stream](Stream& own) { own.follow(Fence::after(device->context(), stream)); };
  client_->submit({preparing(device, picture, follow)});
  return Access::make<Image>(client_, picture);
}

}  // namespace cudaimage
