# In a folder of its own, since GStreamer loads every library that it finds beside a plugin.
emulated_plugin = shared_module(
  'gstcudaimage',
  plugin_sources,
  cpp_args: plugin_args,
  include_directories: project_root,
  dependencies: [gst_deps, all_emulated_deps, sanitizers_dep],
  override_options: ['optimization=0'],
)
emulated_plugin_dir = meson.current_build_dir()
