# Written out, because Meson's cmake module would make CMake a build dependency.
foreach name : ['gsvheap-config.cmake', 'gsvheap-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'nodelete': nodelete,
    },
    install_dir: get_option('libdir') / 'cmake/gsvheap',
  )
endforeach
