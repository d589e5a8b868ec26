#pragma once

#include "plugin/elements/tensor/tensor_maker.hpp"
#include "plugin/runtime/input_frame.hpp"
#include "plugin/runtime/trace.hpp"

namespace cudaimage::plugin {

class TensorMaker::SliceJob final : public OutputJob {
 public:
  SliceJob(TensorMaker& owner, Slice slice) : owner_(owner), slice_(std::move(slice)) {}

  void start() override {
    const TraceRange range(owner_.element());
    const Interruption interruption = owner_.interruptible();
    const OutputBatch& batch = *slice_.batch;
    const Context::Scope scope(batch.device->context());
    if (!slice_.frame) decode_files();
    const int unused_slots = slice_.ends_batch ? batch.capacity - slice_.end() : 0;
    if (!slice_.frame && unused_slots == 0) return;
    StreamLease& lease =
        lease_.emplace(slice_.frame ? lease_for(slice_.frame.get(), slice_.format, batch.device)
                                    : StreamLease(batch.device));
    lease.stream().fill(batch.slot(slice_.end()), 0, unused_slots * batch.settings.slot_bytes());
    if (slice_.frame) {
      pixels_.emplace(slice_.frame.get(), slice_.format, lease, *owner_.stats());
      slice_.slots[0].report = tensor::fill_from_picture(pixels_->view(), {}, batch.settings,
                                                         batch.slot(slice_.first), lease.workspace());
    }
    lease.end().record();
  }

  bool done() override { return !lease_ || lease_->end().reached(); }

  void finish(Waiting waiting) override {
    if (lease_) lease_->wait(waiting);
    release();
  }

  GstFlowReturn deliver() override {
    OutputBatch& batch = *slice_.batch;
    for (OutputBatch::Slot& slot : slice_.slots) {
      if (!slot.report.fault.empty())
        owner_.report_bad_input(slot.input_index, slot.timestamp, slot.report.fault, true);
      if (slot.report.cpu_fallback) ++owner_.stats()->cpu_fallbacks;
      batch.delivered.push_back(std::move(slot));
    }
    return slice_.ends_batch ? owner_.pass_to_base(batch.to_buffer(owner_.stats())) : GST_FLOW_OK;
  }

  SliceJob(const SliceJob&) = delete;
  SliceJob& operator=(const SliceJob&) = delete;
  ~SliceJob() override { release(); }

 private:
  void decode_files() {
    std::vector<tensor::FileInput> inputs;
    inputs.reserve(slice_.files.size());
    for (const CodedFrame& file : slice_.files)
      inputs.push_back(
          {file.pictures.empty() ? std::span<const uint8_t>() : file.pictures[0].file.bytes, {}, file.fault});
    const OutputBatch& batch = *slice_.batch;
    std::vector<tensor::SlotReport> reports(inputs.size());
    tensor::SlotFiller(batch.device, inputs, batch.settings, batch.slot(slice_.first), reports).finish();
    for (size_t index = 0; index < reports.size(); ++index)
      slice_.slots[index].report = std::move(reports[index]);
  }

  // Upstream may need its buffers while downstream blocks.
  void release() {
    lease_.reset();
    if (pixels_) {
      const Context::Scope scope(slice_.batch->device->context());
      pixels_.reset();
    }
    slice_.frame.reset();
    slice_.files.clear();
  }

  TensorMaker& owner_;
  Slice slice_;
  std::optional<InputFrame> pixels_;
  std::optional<StreamLease> lease_;
};

}  // namespace cudaimage::plugin
