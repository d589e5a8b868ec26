#pragma once

#include <gio/gio.h>

#include <map>

#include "server/common.hpp"

namespace cudaimage::server {

// Slows the guessing of passwords: after a few wrong logins, an address gets one answer a second. Any thread
// may use it.
//
// A guesser need not wait for a slow answer if the right one is always quick. So the right password for a
// name that was guessed at waits too, unless it has worked from that address before.
class LoginBrake {
 public:
  struct Attempt {
    std::string name, digest;
    bool name_exists, is_right;
  };

  struct Verdict {
    Clock::duration wait{};
    bool is_answered = true;  // else too many are waiting
  };

  Verdict judge(GInetAddress* address, const Attempt& attempt);

 private:
  struct Record {
    Clock::time_point last_mistake, next_answer;
    int mistakes = 0;
    std::map<std::string, int> mistakes_by_name;  // of viewers that exist
    std::map<std::string, std::string> proven;    // from a name to its digest
    Clock::time_point last_seen;
  };

  Record& record_of(GInetAddress* address, Clock::time_point now);

  std::mutex mutex_;
  std::map<std::string, Record> records_;
};

}  // namespace cudaimage::server
