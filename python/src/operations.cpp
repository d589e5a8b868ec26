// Each takes a list, and returns when its work is done.
#include "engine/geometry/shapes.hpp"
#include "python/src/bindings.hpp"
#include "python/src/gil.hpp"

namespace cudaimage::python {
namespace {

using Images = const std::vector<Image>&;

std::vector<Image> finished(std::vector<Image> images) {
  for (const Image& image : images) {
    if (image.error().empty()) image.wait();
  }
  return images;
}

std::vector<Image> decode_files(const Device& device, const nb::tuple& sources,
                                const DecodeOptions& options) {
  std::vector<File> files;
  for (const nb::handle source : sources) files.push_back(file_of(source));
  const WithoutGil without_gil;
  return finished(device.decode(files, options));
}

nb::tuple read_info(nb::handle source) {
  const File file = file_of(source);
  const FileInfo info = (WithoutGil(), file.info());
  return nb::make_tuple(info.width, info.height, static_cast<int>(info.orientation), info.channels, info.bits,
                        info.is_progressive);
}

std::vector<Image> resize_images(Images images, const ResizeKeywords& keywords) {
  std::vector<ResizeOptions> each(images.size(), keywords);
  for (size_t index = 0; index < images.size(); ++index) {
    const auto rest = [](int whole, int64_t cut) {
      return static_cast<int>(std::max<int64_t>(whole - cut, 0));
    };
    ResizeOptions& options = each[index];
    options.crop = {static_cast<int>(keywords.crop_left), static_cast<int>(keywords.crop_top),
                    rest(images[index].width(), int64_t{keywords.crop_left} + keywords.crop_right),
                    rest(images[index].height(), int64_t{keywords.crop_top} + keywords.crop_bottom)};
    options.auto_orient = keywords.video_direction == ResizeKeywords::Direction::Auto;
    if (!options.auto_orient) options.turn = static_cast<Orientation>(keywords.video_direction);
  }
  return finished(resize_each(images, each));
}

using ShapeNumbers = const std::vector<std::vector<double>>&;

Shapes shapes_of(const char* keyword, ShapeNumbers numbers) {
  Shapes shapes;
  for (size_t index = 0; index < numbers.size(); ++index) {
    if (const char* fault = shapes.add(numbers[index]))
      throw std::invalid_argument("region " + std::to_string(index) + " in " + keyword + " " + fault);
  }
  return shapes;
}

std::vector<Image> mask_images(Images images, MaskOptions options, ShapeNumbers regions,
                               const std::vector<std::array<int, 4>>& areas) {
  Shapes shapes = shapes_of("regions", regions);
  options.regions = std::move(shapes.regions);
  options.polygons = std::move(shapes.polygons);
  for (const auto& [x, y, width, height] : areas) options.areas.push_back({x, y, width, height});
  return finished(mask(images, options));
}

void make_detector(MotionDetector* self, double sensitivity, double min_size, double hold,
                   ShapeNumbers ignore, double frames_a_second) {
  Shapes shapes = shapes_of("ignore", ignore);
  new (self) MotionDetector(
      {sensitivity, min_size, hold, std::move(shapes.regions), std::move(shapes.polygons)}, frames_a_second);
}

// For each frame: whether motion is active, and the left, top, right and bottom of what moves.
auto detect_motion(MotionDetector& detector, Images frames, const std::vector<double>& seconds) {
  std::vector<std::tuple<bool, std::vector<std::array<int, 4>>>> results;
  for (const Motion& motion : detector(frames, seconds)) {
    std::vector<std::array<int, 4>> boxes;
    boxes.reserve(motion.areas.size());
    for (const auto& [x, y, width, height] : motion.areas) boxes.push_back({x, y, x + width, y + height});
    results.emplace_back(motion.active, std::move(boxes));
  }
  return results;
}

// The files, and the causes of those that failed.
nb::tuple encode_images(Images images, const EncodeOptions& options) {
  std::vector<Jpeg> files;
  {
    const WithoutGil without_gil;
    files = encode(images, options);
    for (const Jpeg& file : files) file.error();
  }
  nb::list contents;
  for (const Jpeg& file : files)
    contents.append(file.error().empty() ? nb::bytes(file.bytes().data(), file.bytes().size())
                                         : nb::bytes(""));
  return nb::make_tuple(contents,
                        errors_among(files.size(), [&](size_t index) { return files[index].error(); }));
}

}  // namespace

void bind_operations(nb::module_& module) {
  const nb::call_guard<WithoutGil> released;
  nb::exception<UnusableFile>(module, "UnusableFile");  // NOLINT(bugprone-*): it registers the type
  module.def("info", &read_info);
  module.def("decode", &decode_files);
  module.def("encode", &encode_images);
  module.def("resize", &resize_images, released);
  module.def("mask", &mask_images, released);
  module.def(
      "convert", [](Images images, Format format) { return finished(resize(images, {.format = format})); },
      released);
  module.def(
      "median", [](Images images, const MedianOptions& options) { return finished(median(images, options)); },
      released);
  module.def(
      "bilateral",
      [](Images images, const BilateralOptions& options) { return finished(bilateral(images, options)); },
      released);
  module.def(
      "joint_bilateral",
      [](Images maps, Images guides, const JointBilateralOptions& options) {
        return finished(joint_bilateral(maps, guides, options));
      },
      released);
  nb::class_<Denoiser>(module, "Denoiser")
      .def(nb::init<const BilateralOptions&>())
      .def(
          "__call__", [](Denoiser& denoiser, Images frames) { return finished(denoiser(frames)); }, released)
      .def_prop_ro("noise", &Denoiser::noise);
  nb::class_<MotionDetector>(module, "MotionDetector")
      .def("__init__", &make_detector)
      .def("__call__", &detect_motion, released);
}

}  // namespace cudaimage::python
