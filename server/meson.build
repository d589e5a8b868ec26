server_programs = []
server_deps = [dependency('threads')]
foreach name, version : {
  'libsoup-3.0': '>= 3.2',
  'json-glib-1.0': '>= 1.6',
  'libcurl': '>= 7.85',
  'gstreamer-app-1.0': '>= 1.22',
  'gstreamer-video-1.0': '>= 1.22',
  'gstreamer-rtsp-1.0': '>= 1.22',
  'gstreamer-rtsp-server-1.0': '>= 1.22',
}
  server_deps += dependency(name, version: version, include_type: 'system', required: get_option('server'))
  if not server_deps[-1].found()
    subdir_done()
  endif
endforeach

server_programs += executable(
  'camera-server',
  'broadcast.cpp',
  'camera.cpp',
  'camera_trust.cpp',
  'connection.cpp',
  'decoding.cpp',
  'elements.cpp',
  'fleet.cpp',
  'http_request.cpp',
  'http_source.cpp',
  'key_file.cpp',
  'key_frames.cpp',
  'listener.cpp',
  'login_brake.cpp',
  'main.cpp',
  'motion_log.cpp',
  'pipeline.cpp',
  'raw_answer.cpp',
  'reloader.cpp',
  'reports.cpp',
  'rtsp_client.cpp',
  'rtsp_source.cpp',
  'settings.cpp',
  'snapshot.cpp',
  'viewers.cpp',
  'web.cpp',
  'write_watch.cpp',
  cpp_args: '-DCUDAIMAGE_VERSION="@0@"'.format(meson.project_version()),
  include_directories: project_root,
  dependencies: [server_deps, kernel_deps['jpeg']],
  link_whole: glib_locks,
  override_options: ['optimization=1'],
  install: true,
)
