# All but documents.c, which needs the tests' support and is not in the benchmark.
jobs_dep = declare_dependency(
  link_with: static_library('jobs', 'libxml2.c', 'lua.c', 'nghttp2.c', 'sqlite.c', 'zstd.c',
    dependencies: recipes_dep,
    build_by_default: false,
  ),
  include_directories: '.',
  dependencies: recipes_dep,
)
