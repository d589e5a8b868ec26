#include "server/reloader.hpp"

#include <utility>

namespace cudaimage::server {

using namespace std::chrono_literals;

sigset_t Reloader::signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

Reloader::Reloader(CommandLine command_line, bool watches) : command_line_(std::move(command_line)) {
  if (watches) writers_.emplace().are_at_rest({command_line_.config_file});
}

void Reloader::run(Fleet& fleet) {
  const sigset_t awaited = signals();
  constexpr timespec kWatchPeriod{1, 0};
  while (true) {
    if (writers_) look_for_changes(fleet);
    if (sigtimedwait(&awaited, nullptr, &kWatchPeriod) != SIGHUP) continue;
    Mistakes mistakes;
    Settings settings = load_settings(command_line_, mistakes);
    reload(fleet, std::move(settings), std::move(mistakes), true);
  }
}

// What was read counts if no writer has touched it since the last look. The kernel tells of a write just
// after it.
void Reloader::look_for_changes(Fleet& fleet) {
  Mistakes mistakes;
  Settings settings = load_settings(command_line_, mistakes);
  std::this_thread::sleep_for(50ms);
  if (!writers_.value().are_at_rest(settings.files)) return;
  if (settings.file_is_empty && !fleet.site()->settings.file_is_empty && mistakes.messages.empty())
    mistakes.messages.push_back(command_line_.config_file +
                                ": The file is empty. SIGHUP applies it all the same.");
  reload(fleet, std::move(settings), std::move(mistakes), false);
}

// Unless it is asked for, it says nothing when the files are as before.
void Reloader::reload(Fleet& fleet, Settings settings, Mistakes mistakes, bool asked) {
  const std::shared_ptr<const Site> site = fleet.site();
  if (mistakes.messages.empty()) {
    if (settings.server.address != site->settings.server.address)
      mistakes.messages.emplace_back("[server] address: A new one takes a restart.");
    if (settings.server.port != site->settings.server.port)
      mistakes.messages.emplace_back("[server] port: A new one takes a restart.");
    if (settings.server.rtsp_port != site->settings.server.rtsp_port)
      mistakes.messages.emplace_back("[server] rtsp-port: A new one takes a restart.");
  }
  const bool is_news = std::exchange(last_mistakes_, mistakes.messages) != mistakes.messages || asked;
  if (mistakes.messages.empty()) {
    if (is_news || settings != site->settings) log_line("Reloaded. " + fleet.apply(std::move(settings)));
    return;
  }
  if (is_news) std::ranges::for_each(mistakes.messages, log_line);
  fleet.refuse(settings, mistakes);
  if (is_news) log_line("Not reloaded. The running configuration stays.");
}

}  // namespace cudaimage::server
