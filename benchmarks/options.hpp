// The command line.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace cudaimage::bench {

struct Options {
  std::string frames_folder, sets_folder, only, json_file;
  std::string backend = "cuda";
  std::optional<int> cameras = 350;  // empty: search for the most that keep up
  int runs = 5;
  double length_percent = 100;

  bool on_cuda() const { return backend == "cuda"; }
  int frames(int usual) const { return std::max(1, static_cast<int>(usual * length_percent / 100)); }
};

// what() is the usage.
struct UsageError : std::runtime_error {
  UsageError();
};

Options parse_options(const std::vector<std::string>& arguments);

}  // namespace cudaimage::bench
