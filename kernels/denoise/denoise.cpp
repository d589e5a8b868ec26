#include "kernels/denoise/denoise.hpp"

#include <atomic>

#include "kernels/color/convert.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/denoise/merge.hpp"
#include "kernels/denoise/motion.hpp"
#include "kernels/denoise/smooth.hpp"
#include "kernels/denoise/survey.hpp"
#include "kernels/runtime/unfiltered.hpp"

namespace cudaimage {
namespace {

using namespace denoising;

struct Measurements {
  explicit Measurements(Stream& stream)
      : tallies(stream, stream.image_memory(), sizeof(Tallies) * kMaxLayers),
        noise(stream, stream.image_memory(), sizeof(FrameNoise)) {
    stream.fill(tallies.data(), 0, sizeof(Tallies) * kMaxLayers);
  }

  Scratch tallies, noise;
};

template <class Stage>
void run_stage(const Stage& stage, Stream& stream) {
  if (stream.on_gpu()) return launch_stage(stage, stream);
  run_stage_on_cpu(stage);
}

Layers layers_of(const ImageView& picture, bool luma_only) {
  const FormatInfo& info = picture.info();
  Layers layers{};
  layers.count = info.model == ColorModel::Grey || (info.model == ColorModel::Yuv && luma_only) ? 1 : 3;
  layers.leading = info.model == ColorModel::Rgb ? 1 : 0;
  layers.bits = info.depth.bits + info.depth.shift;
  layers.step = static_cast<float>(1 << info.depth.shift);
  for (int index = 0; index < layers.count; ++index) {
    const auto [view, shift_x, shift_y] = picture.subsampled_component(index);
    layers.layer[index] = {view, shift_x, shift_y, picture.black(index),
                           info.model == ColorModel::Yuv && index > 0};
  }
  return layers;
}

// Lays a History out from `base`, and returns its size.
size_t place_history(History& history, const Layers& layers, uint8_t* base) {
  size_t size = 0;
  const auto place = [&]<class T>(Grid<T>& grid, int width, int height) {
    grid = {base ? reinterpret_cast<T*>(base + size) : nullptr, width, height};
    size += round_up<size_t>(sizeof(T) * width * height, 256);
  };
  for (int index = 0; index < layers.count; ++index) {
    const int across = layers.layer[index].cells_across(), down = layers.layer[index].cells_down();
    place(history.means[index], across * kCell, down * kCell);
    place(history.deviations[index], across, down);
  }
  const Layer& leading = layers.layer[layers.leading];
  place(history.thumbnail, leading.cells_across(), leading.cells_down());
  place(history.vectors, divide_up(leading.view.width, kMotionTile),
        divide_up(leading.view.height, kMotionTile));
  return size;
}

void smooth(const Frame& frame, const ImageView& input, const ImageView& output,
            const DenoiseSettings& settings, Stream& stream) {
  copy_unfiltered_planes(output, input, frame.layers.count, stream);
  run_stage(Smooth(frame, output, settings.radius, settings.border), stream);
  if (input.info().depth.shift > 0) settle_depth(output, stream);
}

struct Merged : Scratch {
  using Scratch::Scratch;
};

void filter_with_fixed_sigmas(const Frame& frame, const ImageView& input, const ImageView& output,
                              const DenoiseSettings& settings, Workspace& workspace) {
  ImageView merged =
      workspace.state<Merged>().reserve_picture(input.format, input.width, input.height, input.colorimetry);
  merged.most_chroma_rows = input.most_chroma_rows;
  DenoiseSettings rounding = settings;
  rounding.radius = 0;
  smooth(frame, input, merged, rounding, workspace.stream());
  bilateral(merged, output, settings, workspace);
}

}  // namespace

NoiseGauge::NoiseGauge(Stream& stream)
    : block_(stream.pool().take(stream.on_gpu() ? Memory::Pinned : Memory::Pageable, sizeof(float))) {
  *address() = 0;
}

float NoiseGauge::sigma() const { return std::atomic_ref(*address()).load(std::memory_order_relaxed); }

// While queued work still holds the history before last, it is written again. So a run has at most two, and a
// live camera, whose frames end one by one, keeps one.
PooledBuffer DenoiseFilter::take_block(size_t size, Stream& stream) const {
  PooledBuffer older = older_history_.lock();
  return older ? older : stream.pool().take(stream.image_memory(), size);
}

void DenoiseFilter::run(const ImageView& input, const ImageView& output, const DenoiseSettings& settings,
                        Workspace& workspace, const std::shared_ptr<const NoiseGauge>& gauge) {
  check_range("the history", settings.history, 0, kMaxHistory);
  if (settings.history == 0) forget();
  if (!settings.adapts()) return bilateral(input, output, settings, workspace);
  check_bilateral(input, output, settings);

  Stream& stream = workspace.stream();
  const Measurements& measurements = workspace.state<Measurements>();
  Frame frame{layers_of(input, settings.luma_only), {}, {}, measurements.noise.as<FrameNoise>()};
  const Shape shape{input.format, input.width, input.height, frame.layers.count};
  if (shape != shape_) forget();
  // If anything below throws, the next picture starts afresh.
  const DenoiseFilter before = std::exchange(*this, {});

  PooledBuffer history;
  if (settings.history > 0) {
    history = before.take_block(place_history(frame.next, frame.layers, nullptr), stream);
    place_history(frame.next, frame.layers, history->data());
    stream.hold(history);
    if (before.history_) {
      place_history(frame.past, frame.layers, before.history_->data());
      stream.hold(before.history_);
      stream.follow(before.merged_);
    }
    run_stage(Motion(frame), stream);
  }
  if (gauge) stream.hold(gauge);
  run_stage(Survey(frame, measurements.tallies.as<Tallies>(), gauge ? gauge->address() : nullptr), stream);
  Fence merged;
  if (history) {
    stream.follow(before.older_finished_);  // the means are written again
    run_stage(Merge(frame, settings.history), stream);
    merged = stream.fence();
    merged.record();  // the next picture need not wait for the rest
  }
  if (settings.strength == Strength::Auto || settings.radius == 0) {
    smooth(frame, input, output, settings, stream);
  } else {
    filter_with_fixed_sigmas(frame, input, output, settings, workspace);
  }

  if (!history) return;
  finished_ = stream.fence();
  finished_.record();
  older_finished_ = before.finished_;
  merged_ = merged;
  shape_ = shape;
  history_ = std::move(history);
  older_history_ = before.history_;
}

}  // namespace cudaimage
