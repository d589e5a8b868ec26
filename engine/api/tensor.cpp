#include <numeric>
#include <set>

#include "engine/api/files.hpp"
#include "engine/api/image_call.hpp"
#include "engine/operations/costs.hpp"
#include "engine/runtime/activity.hpp"

namespace cudaimage {
namespace {

using namespace api;
using tensor::Variation;

std::shared_ptr<TensorState> new_tensor(tensor::Settings settings, size_t count,
                                        std::span<const Variation> variations) {
  settings.check(std::max<size_t>(count, 1));
  if (!variations.empty()) check_one_for_each("variations", variations.size(), count);
  const auto numbers = [&](const std::array<float, 3>& own) {
    return std::vector<double>(own.begin(), own.begin() + settings.channels());
  };
  settings.normalise_by(numbers(settings.mean), numbers(settings.deviation));
  return std::make_shared<TensorState>(settings, count);
}

template <class Input>
struct TensorSlice {
  DevicePtr device;
  std::shared_ptr<TensorState> tensor;
  size_t first;
  Waiting waiting = Waiting::Thrifty;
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
                      std::span(tensor.reports).subspan(first, inputs.size()), slice.waiting);
      if (is_long()) tensor.had_slow_files = true;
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

Task::Rest fill_from_images(const TensorSlice<PicturePtr>& slice, std::span<const size_t> slots,
                            bool keeps_damaged) {
  TensorState& tensor = *slice.tensor;
  const auto submission = std::make_shared<Submission>(slice.device, slice.inputs, kResizeEffort);
  Batch batch(submission->lease.workspace(), slice.inputs.size());
  for (size_t index = 0; index < slice.inputs.size(); ++index) {
    const Picture& input = *slice.inputs[index];
    tensor::SlotReport& report = tensor.reports[slots[slice.first + index]];
    uint8_t* slot = tensor.slot(slots[slice.first + index], *slice.device);
    Workspace& workspace = batch.select(index);
    report.fault = input.error().empty() && !keeps_damaged ? input.provenance.damage : input.error();
    try {
      if (report.fault.empty())
        report =
            tensor::fill_from_picture(input.view, slice.variations[index], tensor.settings, slot, workspace);
    } catch (const std::invalid_argument& error) {
      report.fault = error.what();
    }
    if (!report.fault.empty()) workspace.stream().fill(slot, 0, tensor.settings.slot_bytes());
  }
  Task::Rest rest = submission->end_with({});
  const std::lock_guard lock(tensor.mutex);
  tensor.written.push_back(submission->lease.end());
  return rest;
}

void fill_slots(const std::shared_ptr<TensorState>& state, std::vector<size_t> slots, const Inputs& inputs,
                std::span<const Variation> variations, bool keeps_damaged) {
  const size_t slice_size = inputs.slice_size(false);
  const auto shared = std::make_shared<const std::vector<size_t>>(std::move(slots));
  state->signal = std::make_shared<Signal>(divide_up(shared->size(), slice_size));
  inputs.submit(slice_size, [&](size_t first, size_t count) {
    TensorSlice<PicturePtr> slice{inputs.client->device(), state, first};
    slice.take(inputs.pictures, variations, count);
    auto start = [slice = std::move(slice), shared, keeps_damaged] {
      return fill_from_images(slice, *shared, keeps_damaged);
    };
    return Task{.start = std::move(start), .output = state->signal, .is_ready_when_queued = true};
  });
}

}  // namespace

Tensor Device::load(std::span<const File> files, const tensor::Settings& settings,
                    std::span<const Variation> variations) const {
  const size_t slice_size = Access::client(*this)->slice_size(files.size());
  const auto state = new_tensor(settings, files.size(), variations);
  state->signal = std::make_shared<Signal>(divide_up(files.size(), slice_size));
  if (const Activity activity; files.empty()) state->slot(0, *client_->device());
  std::vector<Task> tasks;
  for (size_t first = 0; first < files.size(); first += slice_size) {
    TensorSlice<File> slice{
        client_->device(), state, first,
        client_->has_workers() ? Waiting::Thrifty : client_->device()->waiting_of_a_caller()};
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
  if (images.empty()) throw std::invalid_argument("to_tensor() needs an image, whose device it takes");
  const Inputs inputs(images);
  const auto state = new_tensor(settings, images.size(), variations);
  std::vector<size_t> slots(images.size());
  std::iota(slots.begin(), slots.end(), 0);
  fill_slots(state, std::move(slots), inputs, variations, settings.keeps_damaged);
  return Access::make<Tensor>(inputs.client, state);
}

void Tensor::refill(std::span<const size_t> slots, std::span<const Image> images,
                    std::span<const Variation> variations) {
  check_one_for_each("slots", slots.size(), images.size());
  if (!variations.empty()) check_one_for_each("variations", variations.size(), images.size());
  const Inputs inputs(images);
  if (inputs.client && inputs.client->device() != Access::client(*this)->device())
    throw std::invalid_argument("the images come from another device or context than the tensor");
  const std::set distinct(slots.begin(), slots.end());
  if (distinct.size() < slots.size() || distinct.lower_bound(size()) != distinct.end())
    throw std::invalid_argument("a slot is named twice, or lies past the tensor's end");
  wait();
  fill_slots(state_, {slots.begin(), slots.end()}, inputs, variations, true);
}

}  // namespace cudaimage
