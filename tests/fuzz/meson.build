# `tests/extended fuzz` builds this, with the library instrumented for coverage too.
if cc.get_id() == 'clang'
  executable('fuzz-calls', 'calls.c', model_sources, subject_source,
    include_directories: '../unit',
    dependencies: fake_core_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
  executable('fuzz-settings', 'settings.c',
    dependencies: fake_core_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
