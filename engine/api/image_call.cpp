#include "engine/api/image_call.hpp"

namespace cudaimage::api {
namespace {

Cost cost_of(std::span<const PicturePtr> inputs, double effort) {
  Cost cost;
  for (const PicturePtr& input : inputs) {
    const ImageView& view = input->view;
    for (int plane = 0; plane < view.info().plane_count; ++plane)
      cost.bytes += view.row_bytes(plane) * view.rows(plane);
  }
  cost.work = effort * static_cast<double>(cost.bytes);
  return cost;
}

struct ImageSlice {
  std::shared_ptr<const ImageOperation> operation;
  DevicePtr device;
  size_t first;
  std::vector<PicturePtr> inputs, outputs;  // any second inputs follow the first

  Task::Rest operator()() const {
    const auto submission = std::make_shared<Submission>(device, inputs, operation->effort);
    Workspace& shared = submission->lease.workspace();
    const size_t count = outputs.size();
    Batch batch(shared, operation->last_frame ? 1 : count);
    for (size_t index = 0; index < count; ++index) {
      const Picture &input = *inputs[index],
                    *second = inputs.size() > count ? inputs[count + index].get() : nullptr;
      Picture& output = *outputs[index];
      shared.stream().hold(outputs[index]);
      output.attempt([&] {
        input.wait();
        if (second) second->wait();
        output.provenance = input.provenance;
        output.interlaced = input.interlaced;
        operation->queue({first + index, input, second, output, *device, batch.select(index), shared});
      });
    }
    return submission->end_with(outputs);
  }
};

}  // namespace

void check_one_for_each(const char* what, size_t count, size_t pictures) {
  if (count == pictures) return;
  throw std::invalid_argument("there are " + std::to_string(count) + " " + what + " for " +
                              std::to_string(pictures) + " pictures");
}

Inputs::Inputs(std::span<const Image> images, std::span<const Image> second_images) {
  const auto state_of = [this](const Image& image) {
    if (!client) client = Access::client(image);
    if (Access::client(image)->device() != client->device())
      throw std::invalid_argument("the images of one call come from different devices or contexts");
    return Access::state(image);
  };
  std::ranges::transform(images, std::back_inserter(pictures), state_of);
  std::ranges::transform(second_images, std::back_inserter(seconds), state_of);
}

size_t Inputs::slice_size(bool keeps_the_host_busy) const {
  constexpr size_t kWorthAThread = 4;
  if (!client) return 1;
  const size_t spread = client->slice_size(pictures.size());
  if (!client->device()->on_gpu()) return spread;
  return keeps_the_host_busy ? std::max(spread, kWorthAThread) : kMostPicturesInATask;
}

void Inputs::submit(size_t slice_size, const std::function<Task(size_t, size_t)>& make) const {
  std::vector<Task> tasks;
  for (size_t first = 0; first < pictures.size(); first += slice_size) {
    const size_t count = std::min(slice_size, pictures.size() - first);
    Task& task = tasks.emplace_back(make(first, count));
    for (const std::vector<PicturePtr>* side : {&pictures, &seconds}) {
      for (size_t index = first; !side->empty() && index < first + count; ++index)
        task.inputs.push_back((*side)[index]->signal);
    }
  }
  if (client) client->submit(std::move(tasks));
}

Submission::Submission(const DevicePtr& device, std::span<const PicturePtr> inputs, double effort)
    : ticket(device->admit(cost_of(inputs, effort))), lease(device) {
  for (const PicturePtr& input : inputs) {
    lease.stream().follow(input->written);
    lease.stream().hold(input);
  }
}

Task::Rest Submission::end_with(std::span<const PicturePtr> outputs) {
  const Fence& written = lease.end();
  written.record();
  for (const PicturePtr& output : outputs) output->written = written;
  return {[self = shared_from_this()](Waiting waiting) { self->lease.wait(waiting); }};
}

std::vector<Image> apply(const Inputs& inputs, ImageOperation operation) {
  const auto shared = std::make_shared<const ImageOperation>(std::move(operation));
  std::vector<Image> results;
  inputs.submit(inputs.slice_size(shared->keeps_the_host_busy), [&](size_t first, size_t count) {
    const auto signal = std::make_shared<Signal>();
    ImageSlice slice{shared, inputs.client->device(), first, {}, {}};
    for (const std::vector<PicturePtr>* side : {&inputs.pictures, &inputs.seconds}) {
      if (!side->empty())
        std::ranges::copy(std::span(*side).subspan(first, count), std::back_inserter(slice.inputs));
    }
    while (slice.outputs.size() < count) {
      slice.outputs.push_back(std::make_shared<Picture>(Picture{{signal}}));
      results.push_back(Access::make<Image>(inputs.client, slice.outputs.back()));
    }
    const SignalPtr before = shared->last_frame ? std::exchange(*shared->last_frame, signal) : nullptr;
    return Task{
        .start = std::move(slice), .output = signal, .inputs = {before}, .is_ready_when_queued = true};
  });
  return results;
}

}  // namespace cudaimage::api
