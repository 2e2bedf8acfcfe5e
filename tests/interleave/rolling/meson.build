# The rolling arena's protocol alone: models stand for its generations, liburcu and the threads.
rolling_links = subject_links
foreach name : ['aligned_alloc', 'pthread_atfork', 'pthread_create', 'pthread_detach',
                'pthread_mutex_lock', 'pthread_mutex_trylock', 'pthread_mutex_unlock',
                'pthread_self', 'pthread_sigmask']
  rolling_links += '-Wl,--wrap=' + name
endforeach
rolling_subject = shared_library('rolling-subject',
  'liburcu.c', 'generation.c', 'scenarios.c', 'threads.c',
  '../../../src/rcu/grace.c', '../../../src/rcu/release.c', '../../../src/rcu/rolling.c',
  include_directories: ['../machine', public_include, private_include],
  dependencies: [
    urcu.partial_dependency(compile_args: true, includes: true),
    support_dep.partial_dependency(includes: true),
  ],
  c_args: ['-fsanitize=thread', '-fno-builtin', '-U_FORTIFY_SOURCE'] +
    cc.get_supported_arguments('-Wno-tsan'),
  link_args: rolling_links,
  override_options: ['b_lundef=false'],
  build_by_default: false,
)

foreach name, engine : engines
  program = executable(name + '-rolling',
    objects: engine.extract_all_objects(recursive: false),
    link_whole: machine,
    link_with: rolling_subject,
    dependencies: [support_dep, dependency('dl')],
    link_language: 'cpp',
    export_dynamic: true,
  )
  test(name + '-rolling', program, args: '*', suite: 'interleave', timeout: 3600)
endforeach
