#include "python/src/activity.hpp"

#include <Python.h>
#include <pthread.h>

#include <atomic>

namespace cudaimage::python {
namespace {

// With std::shared_mutex, busy threads would keep a fork waiting for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;
std::atomic<bool> python_is_ending = false;

void close_gate() {
  if (!python_is_ending) pthread_rwlock_wrlock(&gate);
}

void open_gate() {
  if (!python_is_ending) pthread_rwlock_unlock(&gate);
}

}  // namespace

Activity::Activity() { pthread_rwlock_rdlock(&gate); }

Activity::~Activity() { pthread_rwlock_unlock(&gate); }

void Activity::guard_forks_and_exit() {
  pthread_atfork(close_gate, open_gate, [] { gate = kOpenGate; });
  Py_AtExit([] {
    python_is_ending = true;
    pthread_rwlock_wrlock(&gate);
  });
}

bool Activity::is_python_ending() { return python_is_ending; }

}  // namespace cudaimage::python
