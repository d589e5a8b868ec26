// The main job as a user types it, through gst-launch-1.0.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "benchmarks/bench.hpp"
#include "benchmarks/pipeline/built_plugin.hpp"
#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

constexpr const char* kStockJob =
    "queue ! jpegdec ! queue ! videomedian ! queue ! videoscale ! video/x-raw,width=960,height=540 ! queue ! "
    "jpegenc";

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() /
              ("cudaimage-" + std::to_string(getpid()) + "-" + name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string launch(const std::string& backend, const std::string& file, int frames, const std::string& rest) {
  const std::string command = "LC_ALL=C GST_CUDAIMAGE_BACKEND=" + backend +
                              " gst-launch-1.0 -m multifilesrc location=" + file +
                              " loop=true num-buffers=" + std::to_string(frames) +
                              " caps=image/jpeg,framerate=30/1 ! " + rest + " 2>&1";
  FILE* pipe = popen(command.c_str(), "r");
  if (!pipe) throw std::runtime_error("cannot start gst-launch-1.0");
  std::string output;
  for (char line[512]; std::fgets(line, sizeof line, pipe);) output += line;
  if (pclose(pipe) != 0) throw std::runtime_error(command + " failed:\n" + output);
  return output;
}

// gst-launch-1.0 starts its clock once the first frame is through, which takes the start-up out.
double frames_a_second(const std::string& output, int frames) {
  const std::string label = "Execution ended after 0:";
  const std::string time = output.substr(output.find(label) + label.size());
  return frames / (60 * std::stod(time) + std::stod(time.substr(time.find(':') + 1)));
}

std::string fault_in_counters(const std::string& output, int frames) {
  constexpr int kElements = 5;
  const std::string clean = "backend=(string)cuda, frames=(guint64)" + std::to_string(frames) +
                            ", uploads=(guint64)0, downloads=(guint64)0";
  int elements = 0;
  for (size_t at = output.find(clean); at != std::string::npos; at = output.find(clean, at + 1)) ++elements;
  if (elements != kElements) return "an element lost frames, or moved raw ones over the bus";
  const std::string fallbacks = "cpu-fallbacks=(guint64)";
  for (size_t at = output.find(fallbacks); at != std::string::npos; at = output.find(fallbacks, at + 1)) {
    if (output[at + fallbacks.size()] != '0') return "a codec fell back to the CPU";
  }
  return {};
}

// The backends' bilateral filters may differ by 1, which can tip a coefficient over a quantiser's step.
std::string fault_in_picture(const std::string& file) {
  constexpr int kOneStep = 8;
  const ScratchFile result("result.jpg");
  const auto picture = [&](const char* backend) {
    launch(backend, file, 1, test::kMainJob + (" ! filesink location=" + result.path()));
    return test::reference_decode(test::read_file(result.path()), Format::I420);
  };
  return test::difference(picture("cuda").view(), picture("cpu").view(), kOneStep);
}

void main_job_rows(Bench& bench) {
  use_built_plugin();
  for (const std::string& photo : bench.photo_names()) {
    const bool standard = photo == bench.photo_names()[0];
    Row row{"Main job through gst-launch-1.0, 1080p" + (standard ? "" : ", " + photo), Unit::PerSecond};
    if (!bench.wants(row.name)) continue;
    const test::Bytes jpeg = bench.photo_jpeg(photo, FrameSize::P1080);
    const ScratchFile file("frame.jpg");
    test::write_file(file.path(), jpeg);

    constexpr int kRuns = 5, kFrames = 15000, kStockFrames = 60;
    std::vector<double> rates;
    for (int run = 0; run < kRuns; ++run) {
      const std::string output =
          launch("cuda", file.path(), kFrames, test::kMainJob + std::string(" ! fakesink"));
      require_correct(row, fault_in_counters(output, kFrames));
      rates.push_back(frames_a_second(output, kFrames));
    }
    require_correct(row, fault_in_picture(file.path()));
    row.ours = median_of(rates);
    row.peer_name = "jpegdec ! videomedian ! videoscale ! jpegenc, with queues";
    row.peer = frames_a_second(
        launch("cpu", file.path(), kStockFrames, kStockJob + std::string(" ! fakesink")), kStockFrames);
    row.floor = frames_a_second(launch("cpu", file.path(), kFrames / 3, "fakesink"),
                                kFrames / 3);  // the source alone
    if (standard) row.bar = 5000;
    bench.report(row);
  }
}

const Section kSection(90, main_job_rows);

}  // namespace

}  // namespace cudaimage::bench
