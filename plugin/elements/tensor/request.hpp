// cudatensor's properties, and the caps that follow from them.
#pragma once

#include "cudaimage/tensor.hpp"
#include "plugin/gst/properties.hpp"

namespace cudaimage::plugin {

struct TensorRequest : tensor::Settings {
  enum class FitChoice { Stretch, Cover, Pad };  // the property's own numbers

  FitChoice fit_choice = FitChoice::Stretch;
  int batch = 1;
  std::string means = "0", deviations = "1";
  uint64_t timeout = 0;

  // Throws std::invalid_argument.
  tensor::Settings settings() const;
  CapsPtr caps() const;

  static GType fit_type();
  static GType order_type();
  static GType layout_type();
  static GType value_type();
};

template <class Owner>
void add_tensor_properties(const Properties<Owner, TensorRequest>& properties) {
  using Request = TensorRequest;
  properties.add(&Request::width, "width", "Is the width of each picture in the tensor, in pixels.", 1,
                 tensor::kMaxSide);
  properties.add(&Request::height, "height", "Is the height of each picture in the tensor, in pixels.", 1,
                 tensor::kMaxSide);
  properties.add(&Request::batch, "batch", "Is the number of pictures in a buffer.", 1, tensor::kMaxBatch);
  properties.add(&Request::timeout, "batch-timeout",
                 "Lets a batch leave unfilled this many nanoseconds after its first picture came. 0 waits "
                 "for a full one.",
                 uint64_t{0}, uint64_t{24} * 3600 * GST_SECOND);
  properties.add(&Request::fit_choice, "fit", "Chooses what happens to a picture of another shape.",
                 Request::fit_type());
  properties.add(
      &Request::resize_short, "resize-short",
      "Scales the shorter side to this many pixels and cuts out the middle, in place of fit. 0 is off.", 0,
      tensor::kMaxSide);
  properties.add(&Request::bar_color, "bar-color", "Is the colour of the bars, as ARGB.");
  properties.template add<ScaleMethod>(&Request::method, "method",
                                       "Chooses the filter that scales, with Pillow's pixels.",
                                       scale_method_type());
  properties.add(&Request::pillow, "pillow", "Is the major version of Pillow whose pixels it gives.",
                 tensor::kOldestPillow, tensor::kNewestPillow);
  properties.template add<tensor::ChannelOrder>(
      &Request::order, "order", "Chooses the channels and their order.", Request::order_type());
  properties.template add<tensor::Layout>(&Request::layout, "layout", "Chooses the order of the dimensions.",
                                          Request::layout_type());
  properties.template add<tensor::Type>(&Request::type, "type", "Chooses the type of the values.",
                                        Request::value_type());
  properties.add(&Request::means, "mean",
                 "Is taken from each sample / 255: one number, or one a channel split by commas.");
  properties.add(&Request::deviations, "std",
                 "Divides what the mean leaves: one number, or one a channel split by commas.");
  properties.add(&Request::auto_orient, "auto-orient", "Turns JPEG files upright as EXIF says.");
  properties.add(&Request::max_pixels, "max-pixels", "JPEG files with more pixels than this count as bad.",
                 uint64_t{1}, G_MAXUINT64);
}

}  // namespace cudaimage::plugin
