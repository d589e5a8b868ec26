#include "benchmarks/options.hpp"

#include <charconv>

namespace cudaimage::bench {
namespace {

constexpr const char* kUsage = R"(usage: cudaimage-bench [OPTION VALUE]...
  --frames FOLDER     photographs named NAME-720p.jpg, NAME-1080p.jpg and NAME-4k.jpg (default: a scene)
  --sets FOLDER       the photo sets clip/, small/, large/ and progressive/, each numbered from 00000.jpg
  --only 'A|B'        shell patterns for the rows to run, as in 'median*'; for cameras, up to the colon
  --json FILE         also write the rows to FILE
  --cameras N|most    how many cameras run in random phases (default: 350); most searches first
  --runs N            a pipeline's figure is the median of N runs (default: 5)
  --length PERCENT    scales the number of frames in a pipeline's run (default: 100)
  --backend cuda|cpu  cpu runs the pipelines alone, and needs no GPU
GST_PLUGIN_PATH chooses another build of the plugin for the pipelines.
)";

template <class Number>
Number positive(const std::string& text) {
  constexpr Number kLargest = 10000;
  Number value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && value > 0 && value <= kLargest) return value;
  throw UsageError();
}

void set_option(Options& options, const std::string& name, const std::string& value) {
  if (name == "--frames") {
    options.frames_folder = value;
  } else if (name == "--sets") {
    options.sets_folder = value;
  } else if (name == "--only") {
    options.only = value;
  } else if (name == "--json") {
    options.json_file = value;
  } else if (name == "--cameras") {
    options.cameras = value == "most" ? std::nullopt : std::optional(positive<int>(value));
  } else if (name == "--runs") {
    options.runs = positive<int>(value);
  } else if (name == "--length") {
    options.length_percent = positive<double>(value);
  } else if (name == "--backend" && (value == "cuda" || value == "cpu")) {
    options.backend = value;
  } else {
    throw UsageError();
  }
}

}  // namespace

UsageError::UsageError() : std::runtime_error(kUsage) {}

Options parse_options(const std::vector<std::string>& arguments) {
  if (arguments.size() % 2 != 0) throw UsageError();
  Options options;
  for (size_t index = 0; index < arguments.size(); index += 2)
    set_option(options, arguments[index], arguments[index + 1]);
  return options;
}

}  // namespace cudaimage::bench
