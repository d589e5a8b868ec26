#include "server/write_watch.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace cudaimage::server {

namespace {

// Events miss a writer if another has closed the file meanwhile, or it was renamed while open. The kernel
// refuses a lease then, though it tells only the file's owner.
bool is_open_for_writing(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  fcntl(file, F_SETSIG, SIGURG);  // for a writer that comes during the lease: this signal is ignored
  const bool is_open = fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  close(file);
  return is_open;
}

}  // namespace

WriteWatch::WriteWatch() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (events_ < 0)
    throw std::runtime_error("--watch needs inotify: " + std::generic_category().message(errno));
}

WriteWatch::~WriteWatch() { close(events_); }

// The folder shows the writer of a new file. The file itself shows one that has it under another name, as the
// host of a container does.
std::set<WriteWatch::Place> WriteWatch::watch(const std::set<std::string>& paths) const {
  constexpr uint32_t kEvents = IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_EXCL_UNLINK;
  std::set<Place> places;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const std::filesystem::path real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    places.emplace(inotify_add_watch(events_, real.c_str(), kEvents), "");
    places.emplace(inotify_add_watch(events_, real.parent_path().c_str(), kEvents), real.filename());
  }
  return places;
}

// Returns whether any was about the files.
bool WriteWatch::read_events() {
  bool any = false;
  alignas(inotify_event) char bytes[16384];
  for (ssize_t size = 0; (size = read(events_, bytes, sizeof bytes)) > 0;) {
    for (const char* at = bytes; at < bytes + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      const Place place{event.wd, event.len > 0 ? event.name : ""};
      any |= places_.contains(place) || (event.mask & IN_Q_OVERFLOW) != 0;
      if (event.mask & IN_MODIFY) {
        unclosed_.insert(place);
      } else {
        unclosed_.erase(place);
      }
      at += sizeof event + event.len;
    }
  }
  return any;
}

bool WriteWatch::are_at_rest(const std::set<std::string>& paths) {
  const std::set<Place> before = std::exchange(places_, watch(paths));
  for (const auto& [old_watch, name] : before) {
    const auto kept = places_.lower_bound({old_watch, ""});
    if (kept != places_.end() && kept->first == old_watch) continue;
    inotify_rm_watch(events_, old_watch);
    unclosed_.erase(unclosed_.lower_bound({old_watch, ""}), unclosed_.lower_bound({old_watch + 1, ""}));
  }
  return !read_events() && places_ == before && std::ranges::none_of(paths, is_open_for_writing) &&
         std::ranges::none_of(places_, [this](const Place& place) { return unclosed_.contains(place); });
}

}  // namespace cudaimage::server
