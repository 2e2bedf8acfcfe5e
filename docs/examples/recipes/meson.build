# The tests and the benchmark run the recipes. A cross build may be without their libraries.
recipe_sources = []
recipe_libraries = []
foreach recipe, library : {
  'cjson': 'libcjson', 'expat': 'expat', 'jansson': 'jansson', 'libxml2': 'libxml-2.0',
  'lua': 'lua5.4', 'nghttp2': 'libnghttp2', 'pcre2': 'libpcre2-8', 'sqlite': 'sqlite3',
  'zlib': 'zlib', 'zstd': 'libzstd',
}
  recipe_sources += files(recipe + '.c')
  recipe_libraries += dependency(library,
    include_type: 'system',
    required: get_option('tests') and not meson.is_cross_build(),
    disabler: true,
  )
endforeach
recipes_dep = declare_dependency(
  link_with: static_library('recipes', recipe_sources,
    dependencies: [gsvheap_dep, recipe_libraries],
    build_by_default: false,
  ),
  include_directories: '.',
  dependencies: [gsvheap_dep, recipe_libraries],
)
