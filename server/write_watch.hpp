#pragma once

#include <set>
#include <string>

namespace cudaimage::server {

// Tells whether a writer is at work on some files. Half a configuration can be valid, and lack a mask.
// GFileMonitor would not do: it calls a file finished when its writer pauses for two seconds.
class WriteWatch {
 public:
  // Throws std::runtime_error.
  WriteWatch();
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch();

  // Whether these files are the ones of the last call, and have been closed and left alone since before it.
  bool are_at_rest(const std::set<std::string>& paths);

 private:
  using Place = std::pair<int, std::string>;  // a watch, and a name in it if it is of a folder

  std::set<Place> watch(const std::set<std::string>& paths) const;
  bool read_events();

  int events_;
  std::set<Place> places_, unclosed_;
};

}  // namespace cudaimage::server
