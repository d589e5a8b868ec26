#include "engine/api/files.hpp"
#include "engine/api/image_call.hpp"
#include "engine/operations/costs.hpp"

namespace cudaimage {
namespace {

using namespace api;
using tensor::Variation;

std::shared_ptr<TensorState> new_tensor(tensor::Settings settings, size_t count, size_t slice_size,
                                        std::span<const Variation> variations) {
  settings.check(count);
  if (!variations.empty()) check_one_for_each("variations", variations.size(), count);
  const auto numbers = [&](const std::array<float, 3>& own) {
    return std::vector<double>(own.begin(), own.begin() + settings.channels());
  };
  settings.normalise_by(numbers(settings.mean), numbers(settings.deviation));
  auto state = std::make_shared<TensorState>(settings, count);
  state->signal = std::make_shared<Signal>(divide_up(count, slice_size));
  return state;
}

template <class Input>
struct TensorSlice {
  DevicePtr device;
  std::shared_ptr<TensorState> tensor;
  size_t first;
  std::vector<Input> inputs{};
  std::vector<Variation> variations{};

  void take(std::span<const Input> all, std::span<const Variation> all_variations, size_t count) {
    for (size_t index = first; index < first + count; ++index) {
      inputs.push_back(all[index]);
      variations.push_back(all_variations.empty() ? Variation{} : all_variations[index]);
    }
  }
};

// The files are read a few megabytes at a time, and the last of them are left under way.
class Loading {
 public:
  explicit Loading(const TensorSlice<File>& slice) {
    TensorState& tensor = *slice.tensor;
    for (size_t next = 0; next < slice.inputs.size();) {
      finish();
      const size_t first = slice.first + next;
      std::vector<tensor::FileInput> inputs;
      for (size_t bytes = 0; next < slice.inputs.size() && bytes < tensor::kSliceBytes; ++next) {
        tensor::FileInput& input = inputs.emplace_back(tensor::FileInput{{}, slice.variations[next]});
        try {
          input.bytes = files_.emplace_back(slice.inputs[next]).bytes();
        } catch (const UnusableFile& error) {
          input.fault = error.what();
        }
        bytes += input.bytes.size();
      }
      filler_.emplace(slice.device, inputs, tensor.settings, tensor.slot(first, *slice.device),
                      std::span(tensor.reports).subspan(first, inputs.size()));
    }
  }

  bool is_long() const { return filler_->has_long_work(); }

  void finish() {
    if (filler_) filler_->finish();
    filler_.reset();
    files_.clear();
  }

 private:
  std::deque<OpenFile> files_;
  std::optional<tensor::SlotFiller> filler_;
};

Task::Rest fill_from_images(const TensorSlice<PicturePtr>& slice) {
  TensorState& tensor = *slice.tensor;
  const auto submission = std::make_shared<Submission>(slice.device, slice.inputs, kResizeEffort);
  Batch batch(submission->lease.workspace(), slice.inputs.size());
  for (size_t index = 0; index < slice.inputs.size(); ++index) {
    const Picture& input = *slice.inputs[index];
    tensor::SlotReport& report = tensor.reports[slice.first + index];
    uint8_t* slot = tensor.slot(slice.first + index, *slice.device);
    Workspace& workspace = batch.select(index);
    report.fault = input.error().empty() ? input.provenance.damage : input.error();
    try {
      if (report.fault.empty())
        report =
            tensor::fill_from_picture(input.view, slice.variations[index], tensor.settings, slot, workspace);
    } catch (const std::invalid_argument& error) {
      report.fault = error.what();
    }
    if (!report.fault.empty()) workspace.stream().fill(slot, 0, tensor.settings.slot_bytes());
  }
  submission->lease.end().record();
  const std::lock_guard lock(tensor.mutex);
  tensor.written.push_back(submission->lease.end());
  return {[submission](Waiting waiting) { submission->lease.wait(waiting); }};
}

}  // namespace

Tensor Device::load(std::span<const File> files, const tensor::Settings& settings,
                    std::span<const Variation> variations) const {
  const size_t slice_size = Access::client(*this)->slice_size(files.size());
  const auto state = new_tensor(settings, files.size(), slice_size, variations);
  std::vector<Task> tasks;
  for (size_t first = 0; first < files.size(); first += slice_size) {
    TensorSlice<File> slice{client_->device(), state, first};
    slice.take(files, variations, std::min(slice_size, files.size() - first));
    auto start = [slice = std::move(slice)] {
      const auto loading = std::make_shared<Loading>(slice);
      return Task::Rest{[loading](Waiting) { loading->finish(); }, loading->is_long()};
    };
    tasks.push_back({.start = std::move(start), .output = state->signal, .needs_worker = true});
  }
  client_->submit(std::move(tasks));
  return Access::make<Tensor>(client_, state);
}

Tensor to_tensor(const Image& image, const tensor::Settings& settings) {
  return to_tensor({&image, 1}, settings);
}

Tensor to_tensor(std::span<const Image> images, const tensor::Settings& settings,
                 std::span<const Variation> variations) {
  if (settings.auto_orient)
    throw std::invalid_argument("auto_orient is for files: give it to decode() or load()");
  const Inputs inputs(images);
  const size_t slice_size = inputs.slice_size(false);
  const auto state = new_tensor(settings, images.size(), slice_size, variations);
  inputs.submit(slice_size, [&](size_t first, size_t count) {
    TensorSlice<PicturePtr> slice{inputs.client->device(), state, first};
    slice.take(inputs.pictures, variations, count);
    return Task{.start = [slice = std::move(slice)] { return fill_from_images(slice); },
                .output = state->signal,
                .is_ready_when_queued = true};
  });
  return Access::make<Tensor>(inputs.client, state);
}

}  // namespace cudaimage
