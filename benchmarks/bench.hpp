// What every section of the benchmark uses.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/options.hpp"
#include "kernels/runtime/scratch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::bench {

enum class Unit { Microseconds, PerSecond, Megabytes, Percent, Frames, Decibels };

struct Row {
  std::string name;
  Unit unit = Unit::Microseconds;
  double ours = 0;
  std::optional<double> rotating{};  // ours again, on buffers that do not stay in the L2 cache
  std::string peer_name{};
  std::optional<double> peer{};
  std::optional<double> floor{};  // what the hardware allows, in the row's unit
  std::optional<double> bar{};
};

enum class FrameSize { P720, P1080, P2160 };

// The measured and the stated limits of the GPU, from which rows work out their floor.
struct Ceilings {
  double copy_bytes_per_us = 0;         // read plus written, in device memory
  double cached_copy_bytes_per_us = 0;  // likewise, in the L2 cache
  double bus_bytes_per_us = 0;          // from pinned memory
  double launch_and_wait_us = 0;
  double multiprocessor_cycles_per_us = 0;  // summed over the GPU

  // The time to move `bytes` once, from the cache if they fit it.
  double memory_us(double bytes) const;
};

class Bench {
 public:
  explicit Bench(Options options);

  const Options& options() const { return options_; }

  // Whether the command line asks for this row. Ask before any costly set-up.
  bool wants(const std::string& row_name) const;
  // The same for a row that reads the photo sets. Without them, it says that the row is skipped.
  bool wants_with_sets(const std::string& row_name) const;
  void report(Row row);
  const std::vector<Row>& rows() const { return rows_; }
  const Ceilings& ceilings() const { return ceilings_; }

  // NAME-720p.jpg, NAME-1080p.jpg and NAME-4k.jpg in the frames folder; without a folder, one generated
  // scene. The bars are for the first.
  const std::vector<std::string>& photo_names() const { return photo_names_; }
  test::Bytes photo_jpeg(const std::string& name, FrameSize size) const;

  // A photograph in any 8- or 16-bit format. The first is decoded once, and kept.
  test::Picture photo(const std::string& name, FrameSize size, Format format) const;
  const test::Picture& photo(FrameSize size, Format format);

  // The files of a photo set, in their order.
  std::vector<test::Bytes> photo_set(const std::string& name) const;

 private:
  Options options_;
  std::vector<std::string> photo_names_;
  Ceilings ceilings_;
  std::vector<Row> rows_;
  std::map<std::pair<FrameSize, Format>, test::Picture> photos_;
};

double median_of(std::vector<double> values);

// The median device time of one call of `enqueue`, launched back to back. It is given the call's number.
double device_us(Stream& stream, const std::function<void(int call)>& enqueue);

// The median wall time of `work`, which waits for its result.
double wall_us(const std::function<void()>& work);

// Calls a second, with work(thread) in a loop on each of `threads` threads.
double per_second(int threads, const std::function<void(int thread)>& work, double budget_us = 200000);

// Times `filter` from `input` to a picture laid out as `output`, on one pair of buffers and on rotating
// ones. Fills in the row's figures and returns the result.
using Filter = std::function<void(const ImageView& input, const ImageView& output)>;
test::Picture time_filter(Row& row, Stream& stream, const test::Picture& input, const ImageLayout& output,
                          const Filter& filter);

// Copies between pageable and device memory through pinned memory, as the elements do: the driver would
// stage it for one thread at a time.
class StagedCopies {
 public:
  explicit StagedCopies(Stream& stream) : stream_(stream) {}

  // The last upload must be done.
  void upload(uint8_t* to, const uint8_t* from, size_t size);
  // Waits for the stream.
  void download(uint8_t* to, const uint8_t* from, size_t size);

 private:
  Stream& stream_;
  Scratch staging_{stream_, Memory::Pinned};
};

double free_device_megabytes();

// Ends the benchmark if `fault`, as from test::difference, is not empty.
void require_correct(const Row& row, const std::string& fault);

// A static Section adds its rows to the program.
struct Section {
  enum class Runs { OnCuda, OnEitherBackend };

  Section(int order, void (*run)(Bench&), Runs runs = Runs::OnCuda);
};

}  // namespace cudaimage::bench
