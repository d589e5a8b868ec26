kernel_modules += {
  'denoise': {
    'host': files('denoise.cpp'),
    'simd': files('cpu/stages.cpp'),
    'cuda': files('cuda/stages.cu'),
    # Wide vectors only pass between inlined functions. The rest gives roots and minima one instruction each.
    'args': ['-Wno-psabi', '-ffp-contract=fast', '-fno-math-errno', '-ffinite-math-only', '-fno-signed-zeros'],
    'uses': ['bilateral'],
  },
}
