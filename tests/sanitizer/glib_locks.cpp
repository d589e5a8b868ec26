// GLib's locks are futexes and its reference counts are atomics in a library that ThreadSanitizer has not
// instrumented. These stand in front of them, and tell it about the order that they create.
#include <dlfcn.h>
#include <gst/gst.h>

extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);

#define NEXT(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

void g_mutex_lock(GMutex* mutex) {
  static const auto next = NEXT(g_mutex_lock);
  next(mutex);
  __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex* mutex) {
  static const auto next = NEXT(g_mutex_unlock);
  __tsan_release(mutex);
  next(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  static const auto next = NEXT(g_cond_wait);
  __tsan_release(mutex);
  next(condition, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end_time) {
  static const auto next = NEXT(g_cond_wait_until);
  __tsan_release(mutex);
  const gboolean signalled = next(condition, mutex, end_time);
  __tsan_acquire(mutex);
  return signalled;
}
