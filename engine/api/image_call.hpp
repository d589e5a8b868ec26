// What the operations on images have in common.
#pragma once

#include "engine/api/results.hpp"

namespace cudaimage::api {

inline constexpr size_t kMostPicturesInATask = 64;

// The inputs of one call. Throws std::invalid_argument unless they come from one context.
struct Inputs {
  explicit Inputs(std::span<const Image> images, std::span<const Image> second_images = {});

  // Calls make(first, count) for each slice of the batch, and submits the tasks that it returns.
  void submit(size_t slice_size, const std::function<Task(size_t, size_t)>& make) const;
  size_t slice_size(bool keeps_the_host_busy) const;

  std::shared_ptr<Client> client;
  std::vector<PicturePtr> pictures, seconds;
};

// A task's stream, on which its inputs may be read.
struct Submission : std::enable_shared_from_this<Submission> {
  Submission(const DevicePtr& device, std::span<const PicturePtr> inputs, double effort);

  // The outputs may be read after the work that is queued. What is left is to wait for it.
  Task::Rest end_with(std::span<const PicturePtr> outputs);

  Scheduler::Ticket ticket;
  StreamLease lease;
};

struct ImageOperation {
  struct Item {
    size_t index;  // in the call
    const Picture& input;
    const Picture* second;
    Picture& output;  // has the input's provenance, and no memory yet
    SharedDevice& device;
    Workspace& workspace;
    Workspace& shared;  // of the whole slice
  };

  std::function<void(const Item&)> queue;
  double effort;                     // for each sample
  bool keeps_the_host_busy = false;  // a batch is then spread over threads
  SignalPtr* last_frame = nullptr;   // if set, the pictures follow it and each other
};

std::vector<Image> apply(const Inputs& inputs, ImageOperation operation);

// Throws std::invalid_argument.
void check_one_for_each(const char* what, size_t count, size_t pictures);

}  // namespace cudaimage::api
