bench_sections += {
  'pipeline': {'sources': files('camera_rows.cpp', 'launch_rows.cpp'), 'dependencies': pipeline_dep},
}
