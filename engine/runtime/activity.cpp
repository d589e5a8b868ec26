#include "engine/runtime/activity.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>

namespace cudaimage {
namespace {

// With std::shared_mutex, busy threads would keep a fork waiting for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;
thread_local int nested = 0;
std::atomic<bool> process_is_ending = false;
using Clock = std::chrono::steady_clock;
std::atomic<Clock::time_point> fork_waits_since = Clock::time_point::max();

void close_gate() {
  if (process_is_ending) return;
  fork_waits_since = Clock::now();
  pthread_rwlock_wrlock(&gate);
  fork_waits_since = Clock::time_point::max();
}

void open_gate() {
  if (!process_is_ending) pthread_rwlock_unlock(&gate);
}

}  // namespace

Activity::Activity() {
  if (nested++ == 0) pthread_rwlock_rdlock(&gate);
}

Activity::~Activity() {
  if (--nested == 0) pthread_rwlock_unlock(&gate);
}

void Activity::guard_forks() {
  pthread_atfork(close_gate, open_gate, [] { gate = kOpenGate; });
}

void Activity::end_all() {
  process_is_ending = true;
  pthread_rwlock_wrlock(&gate);
}

bool Activity::holds_up_a_fork() {
  const Clock::time_point since = fork_waits_since;
  return since != Clock::time_point::max() && Clock::now() - since > std::chrono::milliseconds(100);
}

bool Activity::is_ending() { return process_is_ending; }

}  // namespace cudaimage
