#include "engine/api/image_call.hpp"
#include "engine/runtime/activity.hpp"
#include "kernels/runtime/strided.hpp"

namespace cudaimage {
namespace {

using namespace api;

void check_array(const Array& array, bool on_gpu) {
  check_picture(array.format, array.width, array.height);
  const FormatInfo& info = format_info(array.format);
  if (info.plane_count > 1 || info.model == ColorModel::Yuv)
    throw std::invalid_argument("an array is grey or packed RGB, and not " + std::string(info.name));
  if (!array.data) throw std::invalid_argument("an array has no address");
  if (array.on_device && !on_gpu) throw std::invalid_argument("the CPU cannot read device memory");
}

struct ArraySlice {
  DevicePtr device;
  Fence written;  // if any array is on the device
  std::vector<Array> arrays;
  std::vector<PicturePtr> outputs{};

  Task::Rest operator()() const {
    const auto submission = std::make_shared<Submission>(device, std::span<const PicturePtr>(), 0);
    submission->lease.stream().follow(written);
    Batch batch(submission->lease.workspace(), arrays.size());
    for (size_t index = 0; index < arrays.size(); ++index) {
      batch.stream().hold(outputs[index]);
      outputs[index]->attempt([&] { fill(*outputs[index], arrays[index], batch.select(index).stream()); });
    }
    return submission->end_with(outputs);
  }

  void fill(Picture& picture, const Array& array, Stream& stream) const {
    picture.allocate(*device, array.format, array.width, array.height, {});
    const auto* profile = reinterpret_cast<const uint8_t*>(array.icc_profile.data());
    if (!array.icc_profile.empty()) {
      picture.provenance.file = std::make_shared<const jpeg::Metadata>(
          jpeg::Metadata{.icc_profile = {profile, profile + array.icc_profile.size()}});
    }
    copy_strided(picture.view,
                 {static_cast<const uint8_t*>(array.data), array.row_stride, array.pixel_stride,
                  array.channel_stride, array.on_device},
                 stream);
  }
};

}  // namespace

std::vector<Image> Device::copy(std::span<const Array> arrays, CUstream_st* stream) const {
  for (const Array& array : arrays) check_array(array, on_gpu());
  const DevicePtr& device = Access::client(*this)->device();
  const auto on_device = static_cast<size_t>(std::ranges::count(arrays, true, &Array::on_device));
  Fence written;
  if (const Activity activity; on_device > 0) written = Fence::after(device->context(), stream);
  const size_t slice_size =
      on_device == arrays.size() ? kMostPicturesInATask : client_->slice_size(arrays.size());
  std::vector<Image> results;
  std::vector<Task> tasks;
  for (size_t first = 0; first < arrays.size(); first += slice_size) {
    const std::span<const Array> own = arrays.subspan(first, std::min(slice_size, arrays.size() - first));
    const auto signal = std::make_shared<Signal>();
    ArraySlice slice{device, written, {own.begin(), own.end()}};
    while (slice.outputs.size() < own.size()) {
      slice.outputs.push_back(std::make_shared<Picture>(Picture{{signal}}));
      results.push_back(Access::make<Image>(client_, slice.outputs.back()));
    }
    tasks.push_back({.start = std::move(slice), .output = signal, .is_ready_when_queued = true});
  }
  client_->submit(std::move(tasks));
  return results;
}

}  // namespace cudaimage
