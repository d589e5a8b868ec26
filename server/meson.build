server_programs = []
server_deps = [dependency('threads'), dependency('gstreamer-app-1.0', include_type: 'system')]
foreach name, version : {'libsoup-3.0': '>= 3.2', 'json-glib-1.0': '>= 1.6', 'libcurl': '>= 7.85', 'gstreamer-rtsp-1.0': '>= 1.22'}
  server_deps += dependency(name, version: version, include_type: 'system', required: get_option('server'))
  if not server_deps[-1].found()
    subdir_done()
  endif
endforeach

server_programs += executable(
  'camera-server',
  'camera.cpp',
  'camera_trust.cpp',
  'connection.cpp',
  'fleet.cpp',
  'http_request.cpp',
  'http_source.cpp',
  'key_file.cpp',
  'listener.cpp',
  'login_brake.cpp',
  'main.cpp',
  'pipeline.cpp',
  'raw_answer.cpp',
  'reloader.cpp',
  'reports.cpp',
  'rtsp_source.cpp',
  'settings.cpp',
  'viewers.cpp',
  'web.cpp',
  'write_watch.cpp',
  include_directories: project_root,
  dependencies: [server_deps, kernel_deps['jpeg']],
  link_whole: glib_locks,
  override_options: ['optimization=1'],
  install: true,
)
