// Before 3.14, Python ends a daemon thread with pthread_exit, and unwinding our frames would abort the
// process. This file is built without exceptions, so the clean-up handler runs before any of them is reached.
#include "python/src/gil.hpp"

#include <pthread.h>
#include <unistd.h>

namespace cudaimage::python {
namespace {

[[noreturn]] void stay(void* /*unused*/) {
  for (;;) pause();
}

}  // namespace

WithoutGil::~WithoutGil() {
  pthread_cleanup_push(stay, nullptr);
  PyEval_RestoreThread(state_);
  pthread_cleanup_pop(0);
}

}  // namespace cudaimage::python
