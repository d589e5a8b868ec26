// Images, from and to the arrays of other libraries.
#include "kernels/core/format.hpp"
#include "python/src/devices.hpp"
#include "python/src/dlpack.hpp"
#include "python/src/gil.hpp"

namespace cudaimage::python {
namespace {

using AnyArray = nb::ndarray<nb::ro>;

nb::dlpack::dtype dtype_of(Format format) {
  if (format == Format::F32LE) return nb::dtype<float>();
  return format_info(format).sample_bytes == 2 ? nb::dtype<uint16_t>() : nb::dtype<uint8_t>();
}

std::string description_of(const AnyArray& array) {
  constexpr std::array kKinds{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  const nb::dlpack::dtype type = array.dtype();
  std::string text =
      (type.code < kKinds.size() ? kKinds[type.code] : "float") + std::to_string(type.bits) + " (";
  for (size_t axis = 0; axis < array.ndim(); ++axis)
    text += (axis ? ", " : "") + std::to_string(array.shape(axis));
  return text + ")";
}

Format format_of(const AnyArray& array, bool is_bgr) {
  using enum Format;
  const size_t channels = array.ndim() == 3 ? array.shape(2) : 1;
  if (array.ndim() < 2 || array.ndim() > 3 || channels == 2 || channels > 4 || array.size() == 0) {
    const bool is_planar = array.ndim() == 3 && array.shape(0) <= 4 && array.size() > 0;
    throw std::invalid_argument("a picture is height x width, or that x 1, 3 or 4 channels, and this is " +
                                description_of(array) + (is_planar ? ": try permute(1, 2, 0)" : "") +
                                (array.ndim() == 4 ? ": pass a list of pictures" : ""));
  }
  for (const Format format : {GRAY8, GRAY16_LE, F32LE, is_bgr ? BGR : RGB, is_bgr ? BGRA : RGBA, RGBA64_LE}) {
    if (dtype_of(format) != array.dtype() || size_t(format_info(format).component_count) != channels)
      continue;
    if (is_bgr && format == RGBA64_LE)
      throw std::invalid_argument("uint16 with 4 channels must be in RGB order");
    return format;
  }
  throw nb::type_error(("a picture is uint8, uint16 with 1 or 4 channels, or float32 with 1, and this is " +
                        description_of(array))
                           .c_str());
}

Array array_of(const AnyArray& array, const Device& device, bool is_bgr) {
  const int kind = array.device_type();
  const bool on_device = kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value;
  if (!on_device && kind != nb::device::cpu::value && kind != nb::device::cuda_host::value)
    throw nb::type_error("an array must lie in host memory or on a CUDA device");
  if (on_device && array.device_id() != device.number()) {
    const std::string own = "cuda:" + std::to_string(array.device_id());
    throw std::invalid_argument("an array on " + own + " needs device=\"" + own +
                                "\", or a copy in host memory");
  }
  const Format format = format_of(array, is_bgr);
  const auto side = [&](size_t axis) {
    return static_cast<int>(std::min<size_t>(array.shape(axis), INT32_MAX));
  };
  const auto stride = [&](size_t axis) {
    return axis < array.ndim() ? array.stride(axis) * static_cast<ptrdiff_t>(array.itemsize()) : 0;
  };
  return {array.data(), on_device, format, side(1), side(0), stride(0), stride(1), stride(2)};
}

// The producers of device arrays have made the legacy default stream wait for them.
std::vector<Image> copy_arrays(const Device& device,
                               const std::vector<std::tuple<AnyArray, bool, nb::bytes>>& inputs) {
  std::vector<Array> arrays;
  for (const auto& [array, is_bgr, profile] : inputs) {
    const std::span<const std::byte> bytes = std::as_bytes(bytes_of(profile));
    arrays.emplace_back(array_of(array, device, is_bgr)).icc_profile.assign(bytes.begin(), bytes.end());
  }
  const WithoutGil without_gil;
  std::vector<Image> images = device.copy(arrays);
  for (const Image& image : images) {
    if (image.error().empty()) image.wait();
  }
  for (const Image& image : images) image.wait();  // throws only once no array is being read
  return images;
}

nb::object image_capsule(const Image& image, bool has_channels, nb::handle max_version, bool is_copy) {
  const Pixels pixels = image.pixels();
  const FormatInfo& info = format_info(pixels.format);
  Exported values{pixels.planes[0].data,
                  {size_t(pixels.height), size_t(pixels.width), size_t(info.component_count)},
                  {pixels.planes[0].stride / info.sample_bytes, info.component_count, 1},
                  dtype_of(pixels.format),
                  image.device().number()};
  values.shape.resize(has_channels ? 3 : 2);
  return capsule_of(values, owner_of(image), max_version, is_copy);
}

void copy_into(const Image& image, const nb::ndarray<nb::c_contig, nb::device::cpu>& target) {
  const FormatInfo& info = format_info(image.format());
  const ptrdiff_t stride = ptrdiff_t{image.width()} * info.component_count * info.sample_bytes;
  if (target.nbytes() != size_t(stride * image.height()))
    throw std::invalid_argument("the array does not fit");
  const WithoutGil without_gil;
  image.copy_to(
      {info.format, image.width(), image.height(), {Plane{static_cast<uint8_t*>(target.data()), stride}}});
}

Image image_copy(const Image& image, bool on_the_host) {
  const Device target = on_the_host ? kept_device() : image.device();
  const WithoutGil without_gil;
  return image.copy(target);
}

}  // namespace

void bind_image(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def_prop_ro("width", &Image::width)
      .def_prop_ro("height", &Image::height)
      .def_prop_ro("format", &Image::format)
      .def_prop_ro("gpu", [](const Image& image) { return image.device().number(); })
      .def_prop_ro("error", [](const Image& image) { return text_of(image.error()); })
      .def_prop_ro("damage", &Image::damage)
      .def("capsule", &image_capsule, nb::arg("has_channels"), nb::arg("max_version").none(),
           nb::arg("is_copy"))
      .def("copy", &image_copy, nb::arg("on_the_host"))
      .def("copy_into", &copy_into);
  module.def("copy_arrays", &copy_arrays);
}

}  // namespace cudaimage::python
