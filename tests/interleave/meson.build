if sanitized or not cc.has_function('makecontext')
  subdir_done()
endif

# A subject is the library's own source and some scenarios, by the suffix of its programs' names.
subjects = {'': {
  'sources': [core_sources, 'scenarios/claim.c', 'scenarios/common.c', 'scenarios/lifetime.c',
    'scenarios/limit.c', 'scenarios/os.c', 'scenarios/pool.c', 'scenarios/resize.c'],
  'dependencies': declare_dependency(include_directories: 'ck', dependencies: core_deps,
    compile_args: core_args + ['-DRUNS_PER_TABLE=2', '-DACCOUNTS=4']),
}}
# The rolling arena's protocol alone: models stand for its generations, liburcu and the threads.
if gsvheap_rcu_dep.found()
  subjects += {'-rolling': {
    'sources': ['rolling/liburcu.c', 'rolling/generation.c', 'rolling/scenarios.c',
      'rolling/threads.c', '../../src/rcu/grace.c', '../../src/rcu/release.c',
      '../../src/rcu/rolling.c'],
    'dependencies': urcu.partial_dependency(compile_args: true, includes: true),
  }}
endif

subject_links = ['-Wl,-z,now', '-Wl,-z,relro', '-Wl,-Bsymbolic']
foreach name : ['aligned_alloc', 'calloc', 'explicit_bzero', 'free', 'malloc', 'memcpy', 'memmove',
                'memset', 'pthread_atfork', 'pthread_create', 'pthread_detach',
                'pthread_key_create', 'pthread_mutex_lock', 'pthread_mutex_trylock',
                'pthread_mutex_unlock', 'pthread_self', 'pthread_setspecific', 'pthread_sigmask']
  subject_links += '-Wl,--wrap=' + name
endforeach

machine = static_library('machine',
  'machine/libc.c', 'machine/main.c', 'machine/memory.c', 'machine/objects.c', 'machine/threads.c',
  'machine/tsan.c',
  include_directories: private_include,
  dependencies: support_dep,
  build_by_default: false,
)
engines = {
  'explore': static_library('explore', 'explore.c', 'races.c', dependencies: support_dep),
  'relacy': static_library('relacy', 'relacy.cpp', dependencies: support_dep),
}

foreach suffix, parts : subjects
  # It is instrumented for ThreadSanitizer, but not linked to it. As a shared object it has its
  # variables in one place, to be restored for each schedule.
  subject = shared_library('subject' + suffix, parts['sources'],
    include_directories: ['machine', public_include, private_include],
    dependencies: [parts['dependencies'], support_dep.partial_dependency(includes: true)],
    c_args: ['-fsanitize=thread', '-fno-builtin', '-U_FORTIFY_SOURCE'] +
      cc.get_supported_arguments('-Wno-tsan'),
    link_args: subject_links,
    override_options: ['b_lundef=false'],
    build_by_default: false,
  )
  foreach name, engine : engines
    program = executable(name + suffix,
      link_whole: [engine, machine],
      link_with: subject,
      dependencies: [support_dep, dependency('dl')],
      export_dynamic: true,
    )
    # These take longest, so they go first. With no pattern they require 100,000 schedules.
    test(name + suffix, program, args: suffix == '' ? [] : '*', suite: 'interleave', timeout: 3600,
      priority: 1)
  endforeach
endforeach
