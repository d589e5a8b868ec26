#include <cmath>

#include "engine/api/image_call.hpp"
#include "engine/geometry/regions.hpp"
#include "engine/operations/costs.hpp"
#include "engine/operations/motion_watch.hpp"

namespace cudaimage {

struct api::MotionState {
  MotionOptions options;
  double interval = 0, next_time = 0;
  ShapeAreas ignored;
  std::mutex mutex;
  MotionWatch watch;
};

namespace {

using Grids = std::vector<motion::Grid>;

// Each result is a small picture in host memory, with the brightness of the cells of the frame's grid.
std::vector<Image> measure(std::span<const Image> frames, double min_size,
                           const std::shared_ptr<Grids>& grids) {
  const auto queue = [min_size, grids](const api::ImageOperation::Item& item) {
    const ImageView& frame = item.input.view;
    const motion::Grid& grid = (*grids)[item.index] =
        motion::Grid::fitting(frame.width, frame.height, min_size);
    const auto layout = ImageLayout::aligned(Format::GRAY16_LE, grid.columns, grid.rows, 1);
    const PooledBuffer means = item.device.take(item.device.host_memory(), layout.size);
    item.output.owner = means;
    item.output.view = layout.view(means->data());
    motion::measure_brightness(frame, grid, means->as<uint16_t>(), item.workspace.stream());
  };
  return api::apply(api::Inputs(frames), {queue, kMotionEffort});
}

}  // namespace

MotionDetector::MotionDetector(const MotionOptions& options, double frames_a_second)
    : state_(std::make_shared<api::MotionState>()) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument(rule);
  };
  require(options.sensitivity >= 0 && options.sensitivity <= 1, "sensitivity is from 0 to 1");
  require(options.min_size >= 0 && options.min_size <= 1, "min_size is a share of the picture, from 0 to 1");
  require(options.hold >= 0, "hold is 0 seconds or more");
  require(frames_a_second > 0 && std::isfinite(1 / frames_a_second), "the frame rate is above 0");
  const Shapes ignored{options.ignore, options.ignore_polygons};
  check_shapes(ignored, "an ignored");
  state_->options = options;
  state_->interval = 1 / frames_a_second;
  state_->ignored = ShapeAreas(ignored);
}

Motion MotionDetector::operator()(const Image& frame, std::optional<double> seconds) {
  return (*this)({&frame, 1}, seconds ? std::span(&*seconds, 1) : std::span<double>())[0];
}

std::vector<Motion> MotionDetector::operator()(std::span<const Image> frames,
                                               std::span<const double> seconds) {
  if (!seconds.empty()) api::check_one_for_each("times", seconds.size(), frames.size());
  if (!std::ranges::all_of(seconds, [](double time) { return std::isfinite(time); }))
    throw std::invalid_argument("a frame's time is a finite number of seconds");
  api::MotionState& state = *state_;
  const MotionOptions& options = state.options;
  const auto grids = std::make_shared<Grids>(frames.size());
  const std::vector<Image> measured = measure(frames, options.min_size, grids);
  for (const Image& means : measured) means.wait();

  const std::lock_guard lock(state.mutex);
  std::vector<Motion> results;
  for (size_t index = 0; index < frames.size(); ++index) {
    const api::Picture &frame = *api::Access::state(frames[index]),
                       &means = *api::Access::state(measured[index]);
    const motion::Grid& grid = (*grids)[index];
    const double time = seconds.empty() ? state.next_time : seconds[index];
    state.next_time = time + state.interval;
    const auto* cells = reinterpret_cast<const uint16_t*>(means.view.planes[0].data);
    const Raster raster{grid.width, grid.height, frame.provenance.orientation, grid.side, grid.side};
    std::vector<Rectangle> areas =
        state.watch.look({grid, frame.provenance.is_suspect ? nullptr : cells, time},
                         {options.sensitivity, options.min_size, state.ignored.in(raster)}, options.hold);
    results.push_back({state.watch.is_active(), std::move(areas)});
  }
  return results;
}

}  // namespace cudaimage
