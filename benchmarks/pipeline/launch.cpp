#include "benchmarks/pipeline/launch.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <future>
#include <regex>

#include "benchmarks/pipeline/built_plugin.hpp"
#include "benchmarks/pipeline/scratch_file.hpp"
#include "tests/elements/pipeline.hpp"
#include "tests/support/expected_jpeg.hpp"

namespace cudaimage::bench {
namespace {

constexpr std::chrono::seconds kPatience{60};

struct Launched {
  std::string output;
  double seconds = 0, cpu_seconds = 0;  // while it played
};

std::string location(const std::string& path) {
  return plugin::take_string(g_shell_quote(("location=" + path).c_str()));
}

double cpu_seconds_of(pid_t process) {
  constexpr int kFieldsBeforeUserTime = 13;
  std::ifstream stat("/proc/" + std::to_string(process) + "/stat");
  std::string skipped;
  for (int field = 0; field < kFieldsBeforeUserTime; ++field) stat >> skipped;
  double user = 0, system = 0;
  stat >> user >> system;
  return (user + system) / sysconf(_SC_CLK_TCK);
}

Launched follow(FILE* pipe, pid_t process) {
  Launched launched;
  double cpu_at_start = 0;
  for (char line[1024]; std::fgets(line, sizeof line, pipe);) {
    launched.output += line;
    if (std::string_view(line).starts_with("Setting pipeline to PLAYING"))
      cpu_at_start = cpu_seconds_of(process);
    const std::string_view label = "Execution ended after 0:";
    if (!std::string_view(line).starts_with(label)) continue;
    launched.cpu_seconds = cpu_seconds_of(process) - cpu_at_start;
    const std::string time = line + label.size();
    launched.seconds = 60 * std::stod(time) + std::stod(time.substr(time.find(':') + 1));
  }
  return launched;
}

Launched launch(const std::string& backend, const std::string& description) {
  use_built_plugin(backend);
  const std::string command = "env LC_ALL=C gst-launch-1.0 -m " + description;
  FILE* pipe = popen(("echo $$; exec " + command + " 2>&1").c_str(), "r");
  char process_id[32];
  if (!pipe || !std::fgets(process_id, sizeof process_id, pipe))
    throw std::runtime_error("cannot start gst-launch-1.0");
  const pid_t process = std::stoi(process_id);
  std::future<Launched> following = std::async(std::launch::async, follow, pipe, process);
  const bool too_long = following.wait_for(kPatience) == std::future_status::timeout;
  if (too_long) kill(process, SIGKILL);
  Launched launched = following.get();
  if (pclose(pipe) == 0 && launched.seconds > 0) return launched;
  constexpr size_t kShownBytes = 3000;
  throw std::runtime_error(
      command + (too_long ? " took over a minute:\n" : " failed:\n") +
      launched.output.substr(std::max(launched.output.size(), kShownBytes) - kShownBytes));
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void require_clean_counters(const std::string& output, const std::string& backend, const Line& line) {
  const std::string clean = "backend=(string)" + backend + ", frames=(guint64)" +
                            std::to_string(line.frames / line.frames_a_buffer) +
                            ", uploads=(guint64)0, downloads=(guint64)0";
  const std::string fallbacks = "cpu-fallbacks=(guint64)";
  if (occurrences(output, clean) != line.copies * occurrences(" " + line.elements, " cuda"))
    throw std::runtime_error("an element lost frames, or moved raw ones over the bus: " + line.elements);
  if (backend == "cuda" && occurrences(output, fallbacks) != occurrences(output, fallbacks + "0"))
    throw std::runtime_error("a codec fell back to the CPU: " + line.elements);
}

}  // namespace

std::string plain_file(const std::string& path) { return "filesrc " + location(path); }

std::string looped_file(const std::string& path) {
  return "multifilesrc " + location(path) + " loop=true caps=image/jpeg,framerate=30/1";
}

std::string looped_photo_set(const Options& options, const std::string& name) {
  return looped_file(options.sets_folder + "/" + name + "/%05d.jpg") + ",parsed=true";
}

LineSpeed time_line(const Options& options, const Line& line, int runs) {
  // Two elements of a line cannot have one name.
  const std::string elements =
      line.copies > 1 ? std::regex_replace(line.elements, std::regex(R"( name=\w+)"), "") : line.elements;
  std::string description;
  for (int copy = 0; copy < line.copies; ++copy) {
    description += line.source + (line.source_ends ? "" : " num-buffers=" + std::to_string(line.frames)) +
                   " ! " + elements + (elements.empty() ? "fakesink " : " ! fakesink ");
  }
  const double frames = line.frames * line.copies;
  std::vector<double> rates, cpu_times;
  for (int run = 0; run < runs; ++run) {
    const Launched launched = launch(options.backend, description);
    require_clean_counters(launched.output, options.backend, line);
    rates.push_back(frames / launched.seconds);
    cpu_times.push_back(1e6 * launched.cpu_seconds / frames);
  }
  return {median_of(rates), median_of(cpu_times)};
}

test::Picture filtered_by_main_job(const std::string& backend, const test::Bytes& jpeg) {
  use_built_plugin(backend);
  const std::string job = test::kMainJob;
  test::Pipeline pipeline("appsrc name=in caps=image/jpeg ! " + job.substr(0, job.rfind('!')) +
                          "! appsink name=out sync=false");
  pipeline.push(test::to_buffer(jpeg, 0));
  const std::vector<test::SamplePtr> samples = pipeline.finish();
  if (samples.empty()) throw std::runtime_error("the main job failed: " + pipeline.error());
  return test::to_picture(samples[0]);
}

// The backends' bilateral filters may differ by 1, and a quantiser makes more of that. So the pixels are
// compared before the encoder.
std::string fault_in_main_job(const Options& options, const test::Bytes& jpeg) {
  const ScratchFile input("input.jpg"), result("result.jpg");
  test::write_file(input.path(), jpeg);
  launch(options.backend, looped_file(input.path()) + " num-buffers=1 ! " + test::kMainJob + " ! filesink " +
                              location(result.path()));
  const test::Picture filtered = filtered_by_main_job(options.backend, jpeg);
  return test::difference(filtered.view(), filtered_by_main_job("cpu", jpeg).view(), 1) +
         test::file_difference(test::read_file(result.path()), test::expected_jpeg(filtered.view()));
}

}  // namespace cudaimage::bench
