# The tests need the harness whatever the option says about installing it.
wanted = get_option('tests') ? true : get_option('stress')
popt = dependency('popt', required: wanted)
jansson = dependency('jansson', required: wanted)
if not (popt.found() and jansson.found())
  subdir_done()
endif

harness_sources = files(
  'audit.c', 'batch.c', 'isolate.c', 'main.c', 'measure.c', 'quantity.c', 'report.c', 'run.c',
  'settings.c', 'sizes.c', 'source.c',
  'scenarios/children.c', 'scenarios/churn.c', 'scenarios/fanout.c', 'scenarios/limits.c',
  'scenarios/request.c', 'scenarios/sessions.c', 'scenarios/shared.c',
)
if gsvheap_rcu_dep.found()
  harness_sources += files('scenarios/rolling.c')
endif
harness_deps = [gsvheap_dep, gsvheap_rcu_dep, ck, popt, jansson, cc.find_library('m')]
harness_sanitized = get_option('b_sanitize') != 'none'

ring = static_library('ring', 'ring.c',
  dependencies: ck,
  override_options: ['b_sanitize=none', 'optimization=2'],
  build_by_default: false,
)
gsv_stress = executable('gsv-stress', harness_sources,
  c_args: [
    '-DHAVE_ROLLING=@0@'.format(gsvheap_rcu_dep.found().to_int()),
    '-DSANITIZED=@0@'.format(harness_sanitized.to_int()),
  ],
  dependencies: harness_deps,
  link_with: ring,
  install: not get_option('stress').disabled(),
  install_rpath: get_option('prefix') / get_option('libdir'),
)
if not get_option('stress').disabled()
  install_man(meson.project_source_root() / 'docs/man/gsv-stress.1')
endif

if get_option('tests')
  subdir('tests')
endif
