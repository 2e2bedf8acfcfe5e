unit_args = [
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  '-DSANITIZED=@0@'.format(sanitized.to_int()),
]
unit_dep = declare_dependency(
  link_whole: static_library('unit', 'unit.c', 'subject.c',
    include_directories: public_include,
    dependencies: [cmocka, support_dep],
  ),
  include_directories: '.',
  dependencies: [cmocka, support_dep, valgrind.partial_dependency(includes: true)],
)
subject_source = files('subject.c')
subdir('model')

on_fake_os = [
  'alloc', 'children', 'cleanups', 'corners', 'free', 'growth', 'guard', 'homes', 'limits', 'marks',
  'options', 'pools', 'property', 'races', 'report', 'resize', 'secrets', 'settings', 'shared',
  'start', 'text',
]
on_real_os = ['threads']
# Sanitizers and emulators have memory of their own, and sanitizers do not follow swapcontext.
if not sanitized and not meson.is_cross_build()
  on_real_os += ['footprint', 'memory']
endif
if not sanitized and cc.has_function('makecontext')
  on_real_os += 'fibers'
endif

programs = {}
foreach name : on_fake_os + on_real_os
  program = executable(name, name + '.c', name == 'property' ? model_sources : [],
    c_args: unit_args,
    dependencies: [unit_dep, name in on_fake_os ? fake_core_dep : gsvheap_dep],
  )
  test(name, program, suite: 'unit', timeout: 180)
  programs += {name: program}
endforeach

if get_option('default_library') != 'both'
  subdir_done()
endif
shared_core = libgsvheap.get_shared_lib()

unload = executable('unload', 'unload.c',
  include_directories: public_include,
  dependencies: [support_dep, dependency('dl')],
)
test('unload', unload, args: shared_core, suite: 'unit')

if sanitized
  subdir_done()
endif
include_directory = meson.project_source_root() / 'include'
test('exports', find_program('exports.sh'), suite: 'unit',
  args: [include_directory, shared_core, libgsvheap.get_static_lib()],
)
foreach language, name : {'c': 'c', 'cpp': 'c++'}
  test('headers as ' + name, find_program('headers.sh'), suite: 'unit', timeout: 180,
    args: [include_directory, name, meson.get_compiler(language).cmd_array()],
  )
endforeach

# The debugging tools watch the ordinary library: only the program is instrumented. They need glibc
# and a real processor.
if meson.is_cross_build() or cc.get_define('__GLIBC__', prefix: '#include <stdint.h>') == ''
  subdir_done()
endif
checked_core = static_library('checked_core', core_sources,
  c_args: core_args + ['-DGSV_CHECKED=1'],
  include_directories: public_include,
  dependencies: core_deps,
)
# All of it is linked, so that only the fake OS is taken from the ordinary core.
checked_dep = declare_dependency(link_whole: checked_core, dependencies: fake_core_dep)
program = executable('property-checked', 'property.c', model_sources,
  dependencies: [unit_dep, checked_dep],
)
test('property, checked', program, suite: 'unit', timeout: 180)
foreach name : ['children', 'cleanups', 'free', 'limits', 'marks', 'pools', 'races', 'resize', 'shared', 'text']
  program = executable(name + '-checked', objects: programs[name].extract_objects(name + '.c'),
    dependencies: [unit_dep, checked_dep],
  )
  test(name + ', checked', program, suite: 'unit', timeout: 180)
endforeach

static_dep = declare_dependency(link_with: libgsvheap.get_static_lib())
probes = {
  'asan': [gsvheap_dep, ['-fsanitize=address']],
  'asan-static': [static_dep, ['-fsanitize=address']],
  'lsan': [gsvheap_dep, ['-fsanitize=leak']],
  'plain': [static_dep, []],
  'tsan': [gsvheap_dep, ['-fsanitize=thread']],
  'valgrind': [gsvheap_dep, []],
  'checked': [checked_dep, []],
}
foreach name, recipe : probes
  probe = executable('probe-' + name, 'probe.c', subject_source,
    c_args: recipe[1],
    link_args: recipe[1],
    include_directories: public_include,
    dependencies: [recipe[0], support_dep, dependency('dl')],
    export_dynamic: true,
  )
  test('reports from ' + name, find_program('reports.sh'), suite: 'unit', timeout: 180,
    args: [name.split('-')[0], probe],
  )
endforeach

debuggee = executable('debuggee', 'debuggee.c', dependencies: [gsvheap_dep, support_dep])
if get_option('debug') and not get_option('checked')
  test('gdb', find_program('gdb.sh'), suite: 'unit', timeout: 180,
    args: [files('../../src/gdb/gsvheap_gdb.py'), debuggee],
  )
endif
