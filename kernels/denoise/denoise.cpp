#include "kernels/denoise/denoise.hpp"

#include <atomic>

#include "kernels/color/convert.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/denoise/blotches.hpp"
#include "kernels/denoise/colors.hpp"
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
        noise(stream, stream.image_memory(), sizeof(LayerNoise) * kMaxLayers),
        blotches(stream) {
    stream.fill(tallies.data(), 0, sizeof(Tallies) * kMaxLayers);
  }

  Scratch tallies, noise, blotches;
};

template <class Stage>
void run_stage(const Stage& stage, Stream& stream) {
  stream.on_gpu() ? run_on_gpu(&stage, stream) : run_on_cpu(&stage);
}

Layers layers_of(const ImageView& picture, bool luma_only) {
  const FormatInfo& info = picture.info();
  Layers layers{};
  layers.count = info.model == ColorModel::Grey || (info.model == ColorModel::Yuv && luma_only) ? 1 : 3;
  layers.bits = info.depth.bits + info.depth.shift;
  layers.step = static_cast<float>(1 << info.depth.shift);
  for (int index = 0; index < layers.count; ++index) {
    const auto [view, shift_x, shift_y] = picture.subsampled_component(index);
    layers.layer[index] = {view, shift_x, shift_y, info.model == ColorModel::Yuv && index > 0};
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
  place(history.coarse_noise, kMaxLayers, 1);
  const Layer& leading = layers.layer[0];
  place(history.thumbnail, leading.cells_across(), leading.cells_down());
  place(history.vectors, divide_up(leading.view.width, kMotionTile),
        divide_up(leading.view.height, kMotionTile));
  return size;
}

void place_blotches(Frame& frame, Scratch& scratch) {
  scratch.reserve_arrays([&](auto visit) {
    for (int index = 0; index < frame.layers.count; ++index) {
      Grid<float>& grid = frame.blotches[index];
      grid.width = frame.layers.layer[index].cells_across();
      grid.height = frame.layers.layer[index].cells_down();
      visit(grid.items, size_t{1} * grid.width * grid.height);
    }
  });
}

struct ColorPlanes : Scratch {
  using Scratch::Scratch;
};

// A picture as luma and chroma. RGB is converted into scratch memory, and back.
class YuvPicture {
 public:
  YuvPicture(const ImageView& picture, bool luma_only, Workspace& workspace)
      : picture_(picture), stream_(workspace.stream()), own_(layers_of(picture, luma_only)), layers_(own_) {
    if (!is_rgb()) return;
    const int pitch = round_up(2 * picture.width, 128);
    workspace.state<ColorPlanes>().reserve_arrays([&](auto visit) {
      for (Colors::Planes* planes : {&colors_.original, &colors_.denoised}) {
        for (ComponentView& plane : *planes) {
          plane = {nullptr, pitch, 2, picture.width, picture.height};
          visit(plane.data, size_t{1} * pitch * picture.height);
        }
      }
    });
    layers_.step *= layers_.to_history();
    layers_.bits = 16;
    for (int index = 0; index < kMaxLayers; ++index)
      layers_.layer[index] = {colors_.original[index], 0, 0, index > 0};
    run_stage(Colors(own_, colors_, Colors::Way::Separate), stream_);
  }

  const Layers& layers() const { return layers_; }

  void write(const Frame& frame, const ImageView& output, bool filters) {
    for (int index = 0; index < layers_.count; ++index) colors_.output[index] = output.component(index);
    copy_unfiltered_planes(output, picture_, layers_.count, stream_);
    if (filters) run_stage(Blotches(frame), stream_);
    run_stage(Smooth(frame, is_rgb() ? colors_.denoised : colors_.output, filters), stream_);
    if (is_rgb()) run_stage(Colors(own_, colors_, Colors::Way::Correct), stream_);
    if (picture_.info().depth.shift > 0) settle_depth(output, stream_);
  }

 private:
  bool is_rgb() const { return picture_.info().model == ColorModel::Rgb; }

  const ImageView& picture_;
  Stream& stream_;
  Layers own_, layers_;
  Colors::Pictures colors_{};
};

struct Merged : Scratch {
  using Scratch::Scratch;
};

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
  check_between("the amount", settings.amount, 0, kMaxAmount);
  if (settings.history == 0) forget();
  if (!settings.adapts()) return bilateral(input, output, settings, workspace);
  check_bilateral(input, output, settings);

  Stream& stream = workspace.stream();
  Measurements& measurements = workspace.state<Measurements>();
  YuvPicture picture(input, settings.luma_only, workspace);
  Frame frame{picture.layers(), {}, {}, measurements.noise.as<LayerNoise>(), {}};
  place_blotches(frame, measurements.blotches);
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
  const auto amount = static_cast<float>(settings.strength == Strength::Auto ? settings.amount : 1);
  run_stage(Survey(frame, measurements.tallies.as<Tallies>(), amount, gauge ? gauge->address() : nullptr),
            stream);
  Fence merged;
  if (history) {
    stream.follow(before.older_finished_);  // the means are written again
    run_stage(Merge(frame, settings.history), stream);
    merged = stream.fence();
    merged.record();  // the next picture need not wait for the rest
  }
  if (settings.strength == Strength::Auto || settings.radius == 0) {
    picture.write(frame, output, settings.radius > 0);
  } else {
    ImageView rounded =
        workspace.state<Merged>().reserve_picture(input.format, input.width, input.height, input.colorimetry);
    rounded.most_chroma_rows = input.most_chroma_rows;
    picture.write(frame, rounded, false);
    bilateral(rounded, output, settings, workspace);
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
