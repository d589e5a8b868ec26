#include "server/http_source.hpp"

#include "kernels/jpeg/syntax/marker_search.hpp"
#include "server/failures.hpp"

namespace cudaimage::server {
namespace {

using namespace std::chrono_literals;

constexpr double kDefaultSnapshotRate = 5;
constexpr size_t kMostBytesAFrame = 32 << 20;
constexpr Clock::duration kPauseAfterBusy = 250ms;

// A picture without EOI reaches to the next. The lines between them would pass for the data that it has lost.
void cut_off_part_header(std::vector<uint8_t>& picture) {
  if (jpeg::ends_with_eoi(picture)) return;
  const auto is_text = [](uint8_t byte) { return g_ascii_isprint(byte) || byte == '\r' || byte == '\n'; };
  const auto length =
      static_cast<size_t>(std::find_if_not(picture.rbegin(), picture.rend(), is_text) - picture.rbegin());
  const std::string_view text = jpeg::as_text(picture).substr(picture.size() - length);
  const size_t start = std::min({text.find("\r\n"), text.find("\n--"), text.find("--"), length});
  picture.resize(picture.size() - length + start);
}

}  // namespace

HttpSource::HttpSource(GstElement* element, const CameraSettings& settings)
    : element_(element),
      snapshot_period_(ticks(1 / (settings.rate > 0 ? settings.rate : kDefaultSnapshotRate))),
      request_(settings.source, [this](std::span<const uint8_t> bytes) { take(bytes); }) {
  GstAppSrcCallbacks callbacks{};
  callbacks.need_data = [](GstAppSrc* source, guint, gpointer data) {
    auto& self = *static_cast<HttpSource*>(data);
    try {
      self.feed();
    } catch (const std::exception& error) {
      self.problem_.set(std::current_exception());
      GST_ELEMENT_ERROR(source, RESOURCE, READ, ("%s", error.what()), (nullptr));
    }
  };
  gst_app_src_set_callbacks(GST_APP_SRC(element), &callbacks, this, nullptr);
}

void HttpSource::throw_problem() const {
  if (const std::exception_ptr problem = problem_.get()) std::rethrow_exception(problem);
}

void HttpSource::feed() {
  for (const uint64_t before = pushed_; pushed_ == before && !has_ended_ && !request_.is_interrupted();) {
    if (request_.is_under_way()) {
      request_.wait(1s);
    } else if (const Clock::time_point now = Clock::now(); now < request_due_) {
      request_.wait(std::min<Clock::duration>(request_due_ - now, 1s));
      continue;
    } else {
      cutter_.emplace(kMostBytesAFrame, jpeg::Framer::Source::OneFile);
      unframed_bytes_ = 0;
      pushed_before_answer_ = pushed_;
      request_.begin();
    }
    advance();
  }
  if (has_ended_) gst_app_src_end_of_stream(GST_APP_SRC(element_));
}

// A snapshot camera that is busy is asked again, until the pipeline has waited too long for a frame.
void HttpSource::advance() {
  constexpr uint64_t kMostPicturesASnapshot = 4;  // with its previews
  const auto pictures = [this] { return pushed_ - pushed_before_answer_; };
  try {
    request_.advance();
    if (request_.is_under_way()) return;
    push(cutter_.value().finish());
    if (pictures() == 0) throw std::runtime_error(kNoMjpeg);
  } catch (const LoginRefused&) {
    throw;
  } catch (const std::runtime_error&) {
    if (pictures() > 1 || (pictures() == 0 && !sends_snapshots_)) throw;
    problem_.set(std::current_exception());
  }
  sends_snapshots_ = true;
  has_ended_ = pictures() > (request_.is_multipart() ? 1 : kMostPicturesASnapshot);
  request_due_ = pictures() == 0 ? Clock::now() + std::min(snapshot_period_, kPauseAfterBusy)
                                 : std::max(request_due_ + snapshot_period_, Clock::now());
}

void HttpSource::take(std::span<const uint8_t> bytes) {
  unframed_bytes_ += bytes.size();
  if (unframed_bytes_ > kMostBytesAFrame)
    throw std::runtime_error("The camera's frame is larger than 32 MiB, which is the limit.");
  jpeg::Cutter& cutter = cutter_.value();
  push(cutter.push(bytes));
  if (pushed_ == 0)
    problem_.set(cutter.is_within_picture() ? nullptr
                                            : std::make_exception_ptr(std::runtime_error(kNoMjpeg)));
}

// A picture in doubt is a snapshot's preview, or the first of a new size, which a live stream can spare.
void HttpSource::push(std::vector<jpeg::Cutter::Picture> pictures) {
  for (auto& [bytes, role, follows_binary_data] : pictures) {
    const bool follows_a_snapshot = pushed_ > pushed_before_answer_ && request_.is_a_file(kMostBytesAFrame);
    if (role == jpeg::Role::PossiblePreview || follows_a_snapshot || bytes.empty()) continue;
    if (follows_binary_data) bytes.insert(bytes.begin(), 1);  // the decoder then looks out for a thumbnail
    cut_off_part_header(bytes);
    auto* owned = new std::vector<uint8_t>(std::move(bytes));
    GstBuffer* frame = gst_buffer_new_wrapped_full(
        GST_MEMORY_FLAG_READONLY, owned->data(), owned->size(), 0, owned->size(), owned,
        [](gpointer vector) { delete static_cast<std::vector<uint8_t>*>(vector); });
    // The times of snapshots are a full period apart, so the decoder's max-rate skips none.
    frame->pts =
        std::chrono::nanoseconds((pushed_ == pushed_before_answer_ ? request_due_ : Clock::now()) - start_)
            .count();
    gst_app_src_push_buffer(GST_APP_SRC(element_), frame);
    ++pushed_;
    unframed_bytes_ = 0;
    problem_.set(nullptr);
  }
}

}  // namespace cudaimage::server
