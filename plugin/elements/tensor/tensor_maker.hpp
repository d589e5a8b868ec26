#pragma once

#include "plugin/base/codec.hpp"
#include "plugin/base/splitter.hpp"
#include "plugin/elements/tensor/alarm.hpp"
#include "plugin/elements/tensor/batch.hpp"
#include "plugin/elements/tensor/request.hpp"

namespace cudaimage::plugin {

// A batch is filled in slices, each a job of the queue. The last one pushes it.
class TensorMaker final : public Codec {
 public:
  static constexpr ElementDescription kDescription = {
      "cudatensor", "GstCudaTensor", "CUDA tensor maker", "Filter/Converter/Video/Hardware",
      "Turns JPEG files or video into batches of a model's input, with Pillow's pixels"};

  static GType parent_type() { return GST_TYPE_ELEMENT; }
  static void init_class(GstElementClass* element_class);
  explicit TensorMaker(GstElement* element);

 private:
  class SliceJob;

  // Neighbouring slots of one batch: files, or one raw frame.
  struct Slice {
    std::shared_ptr<OutputBatch> batch;
    int first = 0;
    std::vector<OutputBatch::Slot> slots{};
    std::vector<CodedFrame> files{};
    size_t file_bytes = 0;
    BufferPtr frame{};
    RawFormat format{};
    bool ends_batch = false;

    int end() const { return first + static_cast<int>(slots.size()); }
  };

  static GstElement* with_pads(GstElement* element);
  GstPad* sink_pad() const { return GST_PAD(element()->sinkpads->data); }

  void start() override;
  void stop() override;
  void add_stats(GstStructure* structure, const Stats& stats) const override;

  GstFlowReturn receive(BufferPtr buffer) override;
  void receive_event(EventPtr& event) override;
  void take_caps(GstCaps* caps);
  GstFlowReturn add_files(std::vector<CodedFrame> files, bool must_not_wait);
  Slice& add_slot(GstBuffer* stamp);
  GstFlowReturn submit_slice(bool ends_batch, bool from_alarm = false);

  bool forward(EventPtr event);
  void announce_caps();
  bool answer_sink_query(GstQuery* query);
  bool answer_source_query(GstQuery* query);

  Guarded<TensorRequest> request_;
  tensor::Settings settings_;
  int batch_ = 1;
  GstClockTime timeout_ = 0;
  std::atomic<GstClockTime> frame_duration_ = GST_CLOCK_TIME_NONE;

  // These belong to whoever holds the stream lock.
  std::optional<Splitter> splitter_;
  std::optional<RawFormat> raw_format_;
  std::optional<Slice> open_;
  uint64_t next_index_ = 0, index_after_flush_ = 0;
  Alarm alarm_;
};

}  // namespace cudaimage::plugin
