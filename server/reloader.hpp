#pragma once

#include <csignal>
#include <optional>

#include "server/fleet.hpp"
#include "server/write_watch.hpp"

namespace cudaimage::server {

// Brings the fleet up to date with the configuration: at SIGHUP and, with --watch, when its files change.
class Reloader {
 public:
  // Every thread must block these.
  static sigset_t signals();

  // Throws std::runtime_error.
  Reloader(CommandLine command_line, bool watches);

  [[noreturn]] void run(Fleet& fleet);

 private:
  void look_for_changes(Fleet& fleet);
  void reload(Fleet& fleet, Settings settings, Mistakes mistakes, bool asked);

  const CommandLine command_line_;
  std::optional<WriteWatch> writers_;
  std::vector<std::string> last_mistakes_;
};

}  // namespace cudaimage::server
