#include <unistd.h>

#include <deque>

#include "python/src/bindings.hpp"
#include "python/src/gil.hpp"

namespace cudaimage::python {
namespace {

// A box, whether it is in fractions, and whether to flip.
using CropFields = std::tuple<std::optional<std::array<double, 4>>, bool, bool>;

struct Variations {
  Variations(const tensor::Augmentation& augmentation, uint64_t seed, const std::vector<uint64_t>& numbers) {
    for (const uint64_t number : numbers) each.push_back(augmentation.draw(seed, number));
  }

  void cut(const std::vector<CropFields>& crops, bool may_leave) {
    for (size_t index = 0; index < crops.size(); ++index) {
      const auto& [box, in_fractions, flip] = crops[index];
      each.at(index).flip ^= flip;
      if (box) each[index].crop = {(*box)[0], (*box)[1], (*box)[2], (*box)[3], in_fractions, may_leave};
    }
  }

  std::vector<tensor::Variation> each;
};

// Batches under way, with the Python objects that the library's threads read.
class Queue {
 public:
  // `device` has no threads, so without any here, submit() does all the work.
  Queue(const Device& device, int threads)
      : device_(threads > 0 ? device.with_threads(threads) : device), has_threads_(threads > 0) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { close(); }

  // Among files, an image's slot is left with an error, for refill().
  Tensor submit(tensor::Settings settings, const nb::tuple& sources, const Variations& variations) {
    require_our_process();
    std::vector<File> files;
    std::vector<Image> images;
    for (const nb::handle source : sources) {
      const bool is_image = nb::isinstance<Image>(source);
      if (is_image) images.push_back(device_.share(nb::cast<const Image&>(source)));
      files.push_back(is_image ? File({}, nullptr) : file_of(source));
    }
    Tensor tensor;
    {
      const WithoutGil without_gil;
      if (images.empty() || images.size() < files.size()) {
        tensor = device_.load(files, settings, variations.each);
      } else {
        settings.auto_orient = false;
        settings.keeps_damaged = true;  // whoever decoded them has chosen
        tensor = to_tensor(images, settings, variations.each);
      }
    }
    if (has_threads_) read_.push_back({tensor, sources});
    return tensor;
  }

  void refill(Tensor& tensor, const std::vector<size_t>& slots, std::vector<Image> images,
              const Variations& variations) const {
    require_our_process();
    std::vector<tensor::Variation> own;
    own.reserve(slots.size());
    for (const size_t slot : slots) own.push_back(variations.each.at(slot));
    for (Image& image : images) image = device_.share(image);
    const WithoutGil without_gil;
    tensor.refill(slots, images, own);
  }

  void wait(const Tensor& tensor) {
    require_our_process();
    if (!has_threads_) return tensor.wait();  // giving up the GIL would cost more than all the rest
    const auto is_done = [&] {
      const WithoutGil without_gil;
      return tensor.wait_for(std::chrono::milliseconds(20)) && (tensor.wait(), true);
    };
    while (!is_done()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    while (!read_.empty() && read_.front().tensor.wait_for({})) read_.pop_front();
  }

  // The child of a fork has none of the threads, and cannot use CUDA.
  void close() {
    if (has_threads_ && getpid() == process_) device_.cancel();  // before the bytes go that the threads read
    read_.clear();
  }

 private:
  struct Read {
    Tensor tensor;
    nb::tuple sources;
  };

  void require_our_process() const {
    if (has_threads_ && getpid() != process_)
      throw std::runtime_error("this iterator was begun in another process: begin it after the fork");
  }

  Device device_;
  bool has_threads_;
  pid_t process_ = has_threads_ ? getpid() : 0;
  std::deque<Read> read_;
};

}  // namespace

void bind_queue(nb::module_& module) {
  nb::class_<Variations>(module, "Variations")
      .def(nb::init<const tensor::Augmentation&, uint64_t, const std::vector<uint64_t>&>())
      .def("cut", &Variations::cut, nb::arg("crops"), nb::arg("may_leave"));
  nb::class_<Queue>(module, "Queue")
      .def(nb::init<const Device&, int>())
      .def("submit", &Queue::submit)
      .def("refill", &Queue::refill)
      .def("wait", &Queue::wait)
      .def("close", &Queue::close);
}

}  // namespace cudaimage::python
