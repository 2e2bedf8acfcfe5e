# The script takes the name of a group of tests, then the program.
check = find_program('check')
groups = ['scenarios', 'settings', 'refusals', 'json', 'interrupt']
foreach group : groups
  test('stress-' + group, check, args: [group, gsv_stress], suite: 'stress', timeout: 300)
endforeach

# A sanitizer would report the damage before the harness could.
if not harness_sanitized and gsvheap_rcu_dep.found()
  wraps = []
  foreach name : [
    'gsv_arena_init', 'gsv_arena_retain', 'gsv_arena_stats', 'gsv_detail_alloc', 'gsv_detail_resize',
    'gsv_pool_create', 'gsv_rolling_release', 'gsv_shared_alloc_direct', 'gsv_shared_create',
    'gsv_shared_unref',
  ]
    wraps += '-Wl,--wrap=' + name
  endforeach
  broken = executable('gsv-stress-broken', 'broken.c',
    objects: gsv_stress.extract_all_objects(recursive: false),
    dependencies: harness_deps,
    link_with: ring,
    link_args: wraps,
  )
  test('stress-broken', check, args: ['broken', broken], suite: 'stress', timeout: 300)
endif
