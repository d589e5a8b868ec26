glib_locks = []
if get_option('b_sanitize').contains('thread')
  glib_locks = static_library('glib-locks', 'glib_locks.cpp', dependencies: gst_deps)
endif
