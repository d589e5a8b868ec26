// Runs the sections, and writes the table and the JSON.
#include <cstdio>
#include <iostream>
#include <map>

#include "benchmarks/bench.hpp"
#include "kernels/core/error.hpp"

namespace cudaimage::bench {
namespace {

constexpr const char* kUnitNames[] = {"us", "/s", "MB", "%", "frames", "dB"};
constexpr const char* kTableLine = "%-58s %6s %9s %9s %9s %7s %9s %8s %-6s %s\n";

struct Registered {
  void (*run)(Bench&);
  Section::Runs runs;
};

std::multimap<int, Registered>& sections() {
  static std::multimap<int, Registered> registered;
  return registered;
}

std::string number(std::optional<double> value, const char* missing) {
  if (!value) return missing;
  char text[32];
  std::snprintf(text, sizeof text, *value < 100 ? "%.2f" : "%.0f", *value);
  return text;
}

// Above 1 when ours is the better figure.
std::optional<double> lead(const Row& row, std::optional<double> other) {
  if (!other) return std::nullopt;
  return row.unit == Unit::PerSecond || row.unit == Unit::Decibels ? row.ours / *other : *other / row.ours;
}

void write_json(const std::string& path, const std::string& gpu, const std::vector<Row>& rows) {
  std::ofstream file(path);
  file << R"({"gpu": ")" << gpu << R"(", "rows": [)";
  for (const Row& row : rows) {
    file << (&row == rows.data() ? "\n" : ",\n") << R"(  {"name": ")" << row.name << R"(", "unit": ")"
         << kUnitNames[static_cast<int>(row.unit)] << R"(", "ours": )" << number(row.ours, "null")
         << R"(, "rotating": )" << number(row.rotating, "null") << R"(, "peer_name": ")" << row.peer_name
         << R"(", "peer": )" << number(row.peer, "null") << R"(, "ratio": )"
         << number(lead(row, row.peer), "null") << R"(, "floor": )" << number(row.floor, "null")
         << R"(, "bar": )" << number(row.bar, "null") << "}";
  }
  file << "\n]}\n";
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

std::string gpu_name() {
  cudaDeviceProp gpu{};
  check_cuda(cudaGetDeviceProperties(&gpu, 0), "cudaGetDeviceProperties");
  return gpu.name;
}

int run(const Options& options) {
  const std::string gpu = options.on_cuda() ? gpu_name() : "No GPU";
  Bench bench(options);
  std::printf("%s\n", gpu.c_str());
  std::printf(kTableLine, "work", "unit", "ours", "rotating", "peer", "ratio", "floor", "bar", "", "peer is");
  int failures = 0;
  for (const auto& [order, section] : sections()) {
    if (!options.on_cuda() && section.runs == Section::Runs::OnCuda) continue;
    try {
      section.run(bench);
    } catch (const std::exception& failure) {
      std::cerr << "error: " << failure.what() << "\n";
      ++failures;
    }
    // Each time, so that a run that is cut short keeps its rows.
    if (!options.json_file.empty()) write_json(options.json_file, gpu, bench.rows());
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace

Section::Section(int order, void (*run)(Bench&), Runs runs) {
  sections().emplace(order, Registered{run, runs});
}

void Bench::report(Row row) {
  const auto cell = [](std::optional<double> value) { return number(value, "-"); };
  std::printf(kTableLine, row.name.c_str(), kUnitNames[static_cast<int>(row.unit)], cell(row.ours).c_str(),
              cell(row.rotating).c_str(), cell(row.peer).c_str(), cell(lead(row, row.peer)).c_str(),
              cell(row.floor).c_str(), cell(row.bar).c_str(),
              lead(row, row.bar).value_or(1) < 1 ? "MISSED" : "", row.peer ? row.peer_name.c_str() : "");
  std::fflush(stdout);
  rows_.push_back(std::move(row));
}

}  // namespace cudaimage::bench

int main(int argc, char** argv) try {
  return cudaimage::bench::run(cudaimage::bench::parse_options({argv + 1, argv + argc}));
} catch (const cudaimage::bench::UsageError& usage) {
  std::cerr << usage.what();
  return 2;
} catch (const std::exception& failure) {
  std::cerr << "error: " << failure.what() << "\n";
  return 1;
}
