if sanitized or not cc.has_function('makecontext')
  subdir_done()
endif

# The library's own source and the scenarios are instrumented for ThreadSanitizer, but not linked to
# it. As a shared object they have their variables in one place, to be restored for each schedule.
subject_links = ['-Wl,-z,now', '-Wl,-z,relro', '-Wl,-Bsymbolic']
foreach name : ['calloc', 'explicit_bzero', 'free', 'malloc', 'memcpy', 'memmove', 'memset',
                'pthread_key_create', 'pthread_setspecific']
  subject_links += '-Wl,--wrap=' + name
endforeach
subject = shared_library('subject', core_sources,
  'scenarios/claim.c', 'scenarios/common.c', 'scenarios/lifetime.c', 'scenarios/limit.c',
  'scenarios/os.c', 'scenarios/pool.c', 'scenarios/resize.c',
  include_directories: ['ck', 'machine', public_include, private_include],
  dependencies: [core_deps, support_dep.partial_dependency(includes: true)],
  c_args: core_args + ['-fsanitize=thread', '-fno-builtin', '-U_FORTIFY_SOURCE',
    '-DRUNS_PER_TABLE=2', '-DACCOUNTS=4'] +
    cc.get_supported_arguments('-Wno-tsan'),
  link_args: subject_links,
  override_options: ['b_lundef=false'],
  build_by_default: false,
)

machine = static_library('machine',
  'machine/libc.c', 'machine/main.c', 'machine/memory.c', 'machine/objects.c', 'machine/threads.c',
  'machine/tsan.c',
  include_directories: private_include,
  dependencies: support_dep,
  build_by_default: false,
)

engines = {}
foreach name, sources : {'explore': ['explore.c', 'races.c'], 'relacy': ['relacy.cpp']}
  engine = executable(name, sources,
    link_whole: machine,
    link_with: subject,
    dependencies: [support_dep, dependency('dl')],
    export_dynamic: true,
  )
  test(name, engine, suite: 'interleave', timeout: 3600, priority: 1) # the longest, so first
  engines += {name: engine}
endforeach

if gsvheap_rcu_dep.found()
  subdir('rolling')
endif
