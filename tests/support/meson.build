sanitized = get_option('b_sanitize') != 'none'

support_dep = declare_dependency(
  link_with: static_library('support', 'support.c', build_by_default: false),
  include_directories: '.',
  dependencies: threads,
)

renames = []
foreach name : ['map', 'remap', 'purge', 'unmap', 'advise', 'milliseconds']
  renames += '-Dgsv_os_@0@=real_os_@0@'.format(name)
endforeach
real_os = static_library('real_os', os_source,
  c_args: renames,
  include_directories: public_include,
  build_by_default: false,
)

# The library's own object files, with the fake in place of os.c.
fake_core = static_library('fake_core', 'fake_os.c',
  objects: [libgsvheap.extract_objects(core_sources), real_os.extract_objects(os_source)],
  include_directories: [public_include, private_include],
  build_by_default: false,
)
fake_core_dep = declare_dependency(
  link_with: fake_core,
  include_directories: [public_include, private_include],
  dependencies: support_dep,
)
