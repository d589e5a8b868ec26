#pragma once

#include <deque>
#include <map>
#include <optional>

#include "server/common.hpp"

namespace cudaimage::server {

// The latest starts and ends of motion, as server-sent events. Any thread may use it.
class MotionLog {
 public:
  struct News {
    std::string events;
    uint64_t next;  // the number of the first that is not among them
  };

  void add(const std::string& camera_id, bool is_active);

  // The starts that have had no end yet.
  News present() const;

  // None if the reader is so far behind that some are forgotten.
  std::optional<News> wait_for(uint64_t first, Clock::duration longest) const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable added_;
  std::deque<std::string> latest_;
  uint64_t count_ = 0;
  std::map<std::string, std::string> starts_;
};

}  // namespace cudaimage::server
