// gst-launch-1.0 -m videotestsrc pattern=ball ! cudamotion ! autovideosink
#include "engine/geometry/regions.hpp"
#include "engine/operations/costs.hpp"
#include "engine/operations/motion_watch.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/base/shape_text.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/stream_orientation.hpp"
#include "plugin/runtime/trace.hpp"

namespace cudaimage::plugin {
namespace {

class MotionSensor final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {"cudamotion", "GstCudaMotion", "CUDA motion detector",
                                                      "Filter/Analyzer/Video/Hardware",
                                                      "Says when and where something moves"};

  explicit MotionSensor(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties properties(element_class, &MotionSensor::settings_);
    properties.add(&Settings::sensitivity, "sensitivity", "Higher values also find fainter things.", 0, 1);
    properties.add(&Settings::min_size, "min-size",
                   "Sets the smallest moving part that counts, as a share of the picture.", 0, 1);
    properties.add(&Settings::hold, "hold", "Ends motion after so many nanoseconds without any.", 0,
                   G_MAXUINT64);
    Properties(element_class, &MotionSensor::text_)
        .add(&Text::ignore, "ignore", "Lists where motion does not count, as `regions` does on cudamask.");
  }

 private:
  struct Settings {
    double sensitivity = MotionOptions{}.sensitivity, min_size = MotionOptions{}.min_size;
    uint64_t hold = static_cast<uint64_t>(MotionOptions{}.hold * GST_SECOND);
  };

  struct Text {
    std::string ignore;
  };

  // Of one frame. The work is done when there is no lease.
  struct Measurement {
    motion::Grid grid;
    Settings settings;
    std::vector<Rectangle> ignored;
    GstClockTime running_time;
    PooledBuffer means{};  // none for a damaged frame
    std::optional<StreamLease> lease{};
  };

  ShapeAreas& ignored() {
    return ignored_.of(text_, [](const Text& text) {
      return parse_shapes(text.ignore, "ignore", "Motion cannot be watched");
    });
  }

  void start() override {
    orientation_ = {};
    ignored();
  }

  void stop() override {
    forget();
    Filter::stop();
  }

  void forget() {
    pending_.clear();
    watch_ = {};
    areas_.clear();
    next_time_ = 0;
  }

  void receive_event(EventPtr& event) override {
    orientation_.take(event.get());
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type != GST_EVENT_EOS && type != GST_EVENT_FLUSH_STOP && type != GST_EVENT_STREAM_START) return;
    while (type != GST_EVENT_FLUSH_STOP && !pending_.empty()) judge_oldest();
    if (watch_.is_active()) announce(false, next_time_);
    forget();
  }

  // A camera's next frame may be long in coming, so only other frames leave before they are judged.
  void inspect(BufferPtr& input) override {
    constexpr size_t kMostLag = 2;
    const TraceRange range(element());
    const Interruption interruption = interruptible();
    pending_.push_back(measure(input.get()));
    const size_t lag = is_live() || !pending_.back().lease ? 0 : kMostLag;
    while (pending_.size() > lag) judge_oldest();

    if (areas_.empty() || judged_grid_.width != input_format().layout.width ||
        judged_grid_.height != input_format().layout.height)
      return;
    input.reset(gst_buffer_make_writable(input.release()));
    for (const auto& [x, y, width, height] : areas_)
      gst_buffer_add_video_region_of_interest_meta(input.get(), "motion", x, y, width, height);
  }

  GstClockTime running_time_of(GstBuffer* frame) {
    GstClockTime time = gst_segment_to_running_time(&transform()->segment, GST_FORMAT_TIME, frame->pts);
    if (!GST_CLOCK_TIME_IS_VALID(time)) time = next_time_;
    next_time_ = time + (GST_BUFFER_DURATION_IS_VALID(frame) ? frame->duration : GST_SECOND / 30);
    return time;
  }

  Measurement measure(GstBuffer* frame) {
    const RawFormat& format = input_format();
    const Settings settings = settings_.get();
    const auto grid = motion::Grid::fitting(format.layout.width, format.layout.height, settings.min_size);
    const Raster raster{grid.width, grid.height, orientation_.at(transform()->sinkpad), grid.side, grid.side};
    Measurement result{grid, settings, ignored().in(raster), running_time_of(frame)};
    if (damage_flags_of(frame) != 0) return result;

    const DevicePtr own = device();
    const Context::Scope scope(own->context());
    result.means = own->take(own->host_memory(), grid.count() * sizeof(uint16_t));
    auto* means = result.means->as<uint16_t>();
    // Summing a frame takes the host less time than sending it to the GPU.
    if (!own->on_gpu() || is_in_host_memory(frame, format, own)) {
      motion::measure_brightness(InputFrame(frame, format, own, *stats()).view(), grid, means);
      return result;
    }
    std::optional<InputFrame> source;  // outlives the stream, which waits if the work throws
    StreamLease lease = lease_for(frame, format, own);
    source.emplace(frame, format, lease, *stats());
    lease.stream().hold(result.means);
    motion::measure_brightness(source->view(), grid, means, lease.stream());
    lease.end().record();
    if (source->is_borrowed()) {
      lease.wait(waiting());
    } else {
      result.lease.emplace(std::move(lease));
    }
    return result;
  }

  void judge_oldest() {
    Measurement oldest = std::move(pending_.front());
    pending_.pop_front();
    if (oldest.lease) oldest.lease->wait(waiting());
    oldest.lease.reset();
    const auto seconds = [](uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / GST_SECOND; };
    const bool was_active = watch_.is_active();
    const Settings& settings = oldest.settings;
    areas_ = watch_.look(
        {oldest.grid, oldest.means ? oldest.means->as<uint16_t>() : nullptr, seconds(oldest.running_time)},
        {settings.sensitivity, settings.min_size, oldest.ignored}, seconds(settings.hold));
    judged_grid_ = oldest.grid;
    if (watch_.is_active() != was_active) announce(!was_active, oldest.running_time);
  }

  void announce(bool is_active, GstClockTime running_time) {
    GstStructure* news = gst_structure_new("cudaimage-motion", "active", G_TYPE_BOOLEAN, gboolean{is_active},
                                           "running-time", G_TYPE_UINT64, running_time, nullptr);
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), news));
  }

  bool changes_nothing(GstBuffer*) const override { return true; }
  double effort() const override { return kMotionEffort; }

  // For a consumer that wants another kind of memory.
  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    workspace.stream().copy(output, input.view());
  }

  Guarded<Settings> settings_;
  Guarded<Text> text_;

  // These belong to the streaming thread.
  Parsed<ShapeAreas> ignored_;
  StreamOrientation orientation_;
  std::deque<Measurement> pending_;
  MotionWatch watch_;
  motion::Grid judged_grid_;
  std::vector<Rectangle> areas_;
  GstClockTime next_time_ = 0;
};

}  // namespace

bool add_cudamotion(GstPlugin* plugin) { return Element::add_to<MotionSensor>(plugin); }

}  // namespace cudaimage::plugin
