gst_deps = []
foreach name : ['gstreamer', 'gstreamer-base', 'gstreamer-video', 'gstreamer-cuda']
  gst_deps += dependency(name + '-1.0', version: '>= 1.22', include_type: 'system')
endforeach
if gst_deps[0].version().version_compare('>= 1.24')
  gst_deps += dependency('gstreamer-analytics-1.0', include_type: 'system')
endif

plugin_sources = files(
  'base/codec.cpp',
  'base/coded_bytes.cpp',
  'base/element.cpp',
  'base/filter.cpp',
  'base/shape_text.cpp',
  'base/splitter.cpp',
  'elements/bilateral/cudabilateral.cpp',
  'elements/downscale/cudadownscale.cpp',
  'elements/downscale/direction.cpp',
  'elements/downscale/scaled_caps.cpp',
  'elements/downscale/scaled_colorimetry.cpp',
  'elements/downscale/visible_area.cpp',
  'elements/jointbilateral/cudajointbilateral.cpp',
  'elements/jointbilateral/guide_selector.cpp',
  'elements/jointbilateral/guided_filter.cpp',
  'elements/jointbilateral/guided_filter_pads.cpp',
  'elements/jointbilateral/inlet.cpp',
  'elements/jpegdec/colors.cpp',
  'elements/jpegdec/decode_frame.cpp',
  'elements/jpegdec/decoder.cpp',
  'elements/jpegdec/decoder_output.cpp',
  'elements/jpegdec/fault_log.cpp',
  'elements/jpegdec/frame_job.cpp',
  'elements/jpegdec/frame_shape.cpp',
  'elements/jpegdec/orientation_tags.cpp',
  'elements/jpegdec/output_caps.cpp',
  'elements/jpegdec/output_planner.cpp',
  'elements/jpegdec/pacer.cpp',
  'elements/jpegdec/timing.cpp',
  'elements/jpegenc/encoder.cpp',
  'elements/jpegenc/file_metadata.cpp',
  'elements/jpegenc/frame_job.cpp',
  'elements/jpegenc/jpeg_caps.cpp',
  'elements/mask/cudamask.cpp',
  'elements/mask/hidden_areas.cpp',
  'elements/median/cudamedian.cpp',
  'elements/motion/cudamotion.cpp',
  'elements/tensor/batch.cpp',
  'elements/tensor/request.cpp',
  'elements/tensor/tensor_maker.cpp',
  'gst/caps_fields.cpp',
  'gst/cuda_library.cpp',
  'gst/file_metas.cpp',
  'gst/memory_caps.cpp',
  'gst/meta_transform.cpp',
  'gst/metas.cpp',
  'gst/moved_analytics.cpp',
  'gst/moved_mask.cpp',
  'gst/moved_metas.cpp',
  'gst/neighbours.cpp',
  'gst/object.cpp',
  'gst/offered_memory.cpp',
  'gst/own_memory.cpp',
  'gst/properties.cpp',
  'gst/raw_caps.cpp',
  'gst/raw_format.cpp',
  'gst/stream_orientation.cpp',
  'plugin.cpp',
  'runtime/context_search.cpp',
  'runtime/cuda_frames.cpp',
  'runtime/downstream.cpp',
  'runtime/filter_runner.cpp',
  'runtime/frame_memory.cpp',
  'runtime/input_frame.cpp',
  'runtime/outlet.cpp',
  'runtime/output_queue.cpp',
  'runtime/reporter.cpp',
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

plugin_args = [
  '-DCUDAIMAGE_VERSION="@0@"'.format(meson.project_version()),
  '-DCUDAIMAGE_ORIGIN="@0@"'.format(get_option('package_origin')),
]
plugin = shared_module(
  'gstcudaimage',
  plugin_sources,
  cpp_args: plugin_args,
  dependencies: [gst_deps, kernel_deps['engine']],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: private_runtime_args,
  override_options: host_optimization,
  install: true,
  install_dir: plugin_dir,
)
plugin_build_dir = meson.current_build_dir()
