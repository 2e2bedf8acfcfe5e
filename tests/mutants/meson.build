# It builds a copy of the project for itself, and uses every core.
if not sanitized and not meson.is_cross_build()
  test('mutants', find_program('run.py'), suite: 'mutants', is_parallel: false, timeout: 3600)
endif
