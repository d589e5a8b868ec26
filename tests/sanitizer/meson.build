# Every build declares it, so that clang-tidy has its command.
glib_locks_library = static_library('glib-locks', 'glib_locks.cpp', dependencies: gst_deps, build_by_default: false)
glib_locks = get_option('b_sanitize').contains('thread') ? [glib_locks_library] : []
