#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "kernels/jpeg/previews/sieve.hpp"
#include "kernels/jpeg/syntax/framer.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/mender.hpp"
#include "plugin/base/coded_bytes.hpp"
#include "plugin/runtime/reporter.hpp"

namespace cudaimage::plugin {

// One frame's worth of the decoder's input.
struct CodedFrame {
  struct Picture {
    CodedBytes file;
    jpeg::Header header;
  };

  BufferPtr stamp;                // no bytes: the timestamps, flags and metas
  std::vector<Picture> pictures;  // one, or two fields; none if the input is unusable
  std::string fault;              // why it is unusable
  uint64_t index = 0;
  int woven_height = 0;  // of two fields
  bool bottom_field_first = false;
  bool only_tables = false;  // no fault, unless each input must have an output
  bool lacks_a_scan = false;
  bool follows_binary_data = false, may_be_a_preview = false;
};

// Turns the buffers that reach an element into frames, and reads their headers.
class Splitter {
 public:
  struct Source {
    bool parsed = false;        // the caps promise one frame a buffer
    bool timed = false;         // a TIME segment, in which a buffer with a timestamp is one frame
    int width = 0, height = 0;  // in the caps, if they have a size
    bool bottom_field_first = false;
    jpeg::Framer::Source kind = jpeg::Framer::Source::Unknown;
  };

  Splitter(DevicePtr device, Reporter& reporter) : device_(std::move(device)), reporter_(reporter) {
    reset();
  }

  Source source;
  void take_segment(const GstSegment& segment, GstPad* sink_pad);

  std::vector<CodedFrame> push(BufferPtr buffer, uint64_t max_pixels);
  std::vector<CodedFrame> finish(uint64_t max_pixels);  // the input ends here, for now
  void reset();                                         // after a flush

  // Whether the next frame is at hand once this one is, and the end too.
  static bool reads_files(GstPad* sink_pad);

  uint64_t next_index() const { return next_index_; }

  // Whether the first bytes since the start were there, and were no SOI.
  bool began_with_other_data() const {
    return !first_bytes_.empty() && first_bytes_ != std::vector<uint8_t>{0xFF, 0xD8};
  }

 private:
  struct Time {
    uint64_t position;  // where its buffer begins
    GstClockTime time;  // none once a frame has taken it
  };

  void add_bytes(GstBuffer* buffer, uint64_t max_pixels);
  void add_whole_frame(GstBuffer* buffer, uint64_t max_pixels);
  void end_input(uint64_t max_pixels);
  void add_pieces(std::span<const jpeg::Piece> pieces, GstBuffer* buffer, uint64_t max_pixels);
  jpeg::Likeness likeness_to_photo(const CodedFrame& frame);
  void add_frame(CodedFrame frame, bool says_field);
  std::optional<CodedFrame> read_picture(CodedBytes file, BufferPtr stamp, uint64_t max_pixels);
  std::optional<CodedFrame> cut_out(const jpeg::Piece& piece, GstBuffer* buffer, uint64_t max_pixels);
  GstClockTime take_time(const jpeg::Piece& piece);
  void forget_times_before(uint64_t position);
  bool is_half_height(const CodedFrame& frame) const;
  void release_field();
  std::vector<CodedFrame> take_ready();

  DevicePtr device_;
  Reporter& reporter_;
  Gatherer gatherer_{device_};
  std::optional<jpeg::Framer> framer_;
  std::deque<Time> times_;
  BufferPtr open_stamp_;  // of the buffer in which the gathered bytes begin
  std::vector<CodedFrame> ready_;
  jpeg::Mender mender_;
  jpeg::PreviewSieve<CodedFrame> previews_;
  std::optional<CodedFrame::Picture> photo_;  // the last frame, while previews may follow it
  std::optional<CodedFrame> first_field_;
  bool first_field_says_so_ = false;
  uint64_t next_index_ = 0;
  std::vector<uint8_t> first_bytes_;
};

}  // namespace cudaimage::plugin
