kernel_modules += {
  'jpeg-previews': {'host': files('likeness.cpp'), 'cuda': [], 'uses': ['jpeg-decode', 'downscale']},
}
