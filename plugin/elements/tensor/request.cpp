#include "plugin/elements/tensor/request.hpp"

#include <vector>

namespace cudaimage::plugin {
namespace {

constexpr GEnumValue kTypes[] = {
    enum_value(tensor::Type::Float32, "float32", "32-bit floats"),
    enum_value(tensor::Type::Float16, "float16", "16-bit floats"),
    enum_value(tensor::Type::Bfloat16, "bfloat16", "The top halves of 32-bit floats"),
    enum_value(tensor::Type::Uint8, "uint8", "The samples as they are"),
    {}};

// As a list is pasted from Python, too: in brackets, with spaces.
std::vector<double> numbers_in(const char* name, const std::string& text) {
  const std::unique_ptr<gchar*, decltype(&g_strfreev)> words(
      g_strsplit_set(text.c_str(), ", \t\r\n[]()<>", -1), g_strfreev);
  std::vector<double> numbers;
  for (gchar** word = words.get(); *word; ++word) {
    if (**word == 0) continue;
    gchar* end = nullptr;
    numbers.push_back(g_ascii_strtod(*word, &end));
    if (*end != 0)
      throw std::invalid_argument(std::string(name) + " holds \"" + *word + "\", which is not a number");
  }
  return numbers;
}

}  // namespace

tensor::Settings TensorRequest::settings() const {
  tensor::Settings result = static_cast<const tensor::Settings&>(*this);
  result.normalise_by(numbers_in("mean", means), numbers_in("std", deviations));
  result.fit = std::array{Fit::Stretch, Fit::Cover, Fit::Pad}[static_cast<size_t>(fit_choice)];
  result.check(batch);
  return result;
}

CapsPtr TensorRequest::caps() const {
  const auto [first, second, third, fourth] = shape(batch);
  const std::string text = take_string(
      g_strdup_printf("tensor/strided, dims=(int)<%d, %d, %d, %d>, dims-order=row-major, type=(string)%s",
                      first, second, third, fourth, kTypes[static_cast<int>(type)].value_nick));
  return CapsPtr(gst_caps_from_string(text.c_str()));
}

GType TensorRequest::fit_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(FitChoice::Stretch, "stretch", "Change the picture's shape"),
      enum_value(FitChoice::Cover, "cover", "Cut off what sticks out"),
      enum_value(FitChoice::Pad, "pad", "Add bars"),
      {}};
  return enum_type("GstCudaImageTensorFit", kValues);
}

GType TensorRequest::order_type() {
  static constexpr GEnumValue kValues[] = {enum_value(tensor::ChannelOrder::Rgb, "rgb", "Red, green, blue"),
                                           enum_value(tensor::ChannelOrder::Bgr, "bgr", "Blue, green, red"),
                                           enum_value(tensor::ChannelOrder::Grey, "grey", "One channel"),
                                           enum_value(tensor::ChannelOrder::Grey, "gray", "The same as grey"),
                                           {}};
  return enum_type("GstCudaImageTensorOrder", kValues);
}

GType TensorRequest::layout_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(tensor::Layout::Nchw, "nchw", "Picture, channel, row, column"),
      enum_value(tensor::Layout::Nhwc, "nhwc", "Picture, row, column, channel"),
      {}};
  return enum_type("GstCudaImageTensorLayout", kValues);
}

GType TensorRequest::value_type() { return enum_type("GstCudaImageTensorType", kTypes); }

}  // namespace cudaimage::plugin
