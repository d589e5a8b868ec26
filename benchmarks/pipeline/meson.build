bench_sections += {
  'pipeline': {
    'sources': files(
      'camera_rows.cpp',
      'cameras.cpp',
      'composed_job.cpp',
      'hard_file_rows.cpp',
      'launch.cpp',
      'looped_file_rows.cpp',
      'photo_set_rows.cpp',
    ),
    'dependencies': pipeline_dep,
  },
}
