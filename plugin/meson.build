gst_deps = []
foreach name : ['gstreamer', 'gstreamer-base', 'gstreamer-video', 'gstreamer-cuda']
  gst_deps += dependency(name + '-1.0', version: '>= 1.22', include_type: 'system')
endforeach

plugin_sources = files(
  'common/codec.cpp',
  'common/context_search.cpp',
  'common/device.cpp',
  'common/element.cpp',
  'common/filter.cpp',
  'common/gst_cuda.cpp',
  'common/lane.cpp',
  'common/properties.cpp',
  'common/work_queue.cpp',
  'cudabilateral.cpp',
  'cudamedian.cpp',
  'decoder/decode_frame.cpp',
  'decoder/decoder.cpp',
  'decoder/fault_log.cpp',
  'decoder/frame_job.cpp',
  'decoder/input_stage.cpp',
  'decoder/output_caps.cpp',
  'decoder/splitter.cpp',
  'downscale/cudadownscale.cpp',
  'downscale/geometry.cpp',
  'downscale/scaled_caps.cpp',
  'downscale/scaled_metas.cpp',
  'encoder/encoder.cpp',
  'encoder/jpeg_caps.cpp',
  'frames/device_frame.cpp',
  'frames/frame_memory.cpp',
  'frames/input_frame.cpp',
  'frames/memory_caps.cpp',
  'frames/metas.cpp',
  'frames/outlet.cpp',
  'frames/raw_caps.cpp',
  'frames/raw_format.cpp',
  'joint/cudajointbilateral.cpp',
  'joint/guide_selector.cpp',
  'joint/guided_filter.cpp',
  'joint/guided_filter_pads.cpp',
  'joint/inlet.cpp',
  'plugin.cpp',
)

# Under /usr or /usr/local, GStreamer looks only in its own folder.
plugin_dir = get_option('libdir') / 'gstreamer-1.0'
if get_option('prefix') in ['/usr', '/usr/local']
  plugin_dir = dependency('gstreamer-1.0').get_variable(pkgconfig: 'pluginsdir')
endif

# The CUDA and C++ runtimes stay private. The application may bring another CUDA version, and GStreamer
# brings libunwind, whose unwinder crashes in our exceptions when the load order mixes it with GCC's.
private_runtime_args = ['-Wl,--exclude-libs,ALL']
if get_option('b_sanitize') == 'none'
  private_runtime_args += ['-static-libstdc++', '-static-libgcc', '-Wl,--no-undefined']
endif

plugin_args = '-DCUDAIMAGE_VERSION="@0@"'.format(meson.project_version())
plugin = shared_module(
  'gstcudaimage',
  plugin_sources,
  cpp_args: plugin_args,
  dependencies: [gst_deps, kernels_dep],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: private_runtime_args,
  override_options: ['optimization=' + (get_option('optimization') == '3' ? '2' : get_option('optimization'))],
  install: true,
  install_dir: plugin_dir,
)
plugin_build_dir = meson.current_build_dir()
