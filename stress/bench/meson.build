# One program for each allocator, all with the same flags. stress/bench/run builds and runs them.
add_languages('cpp', native: false)
bench_cxx = meson.get_compiler('cpp')

# Aligning functions and loops keeps the luck of code placement out of the comparison. Without
# the last flag gcc pairs obstack's stores into a vector, which makes it three times slower.
bench_args = ['-DNDEBUG'] + cc.get_supported_arguments(
  '-falign-functions=64', '-falign-loops=64', '-fno-tree-slp-vectorize',
)
bench_driver = declare_dependency(
  link_with: static_library('bench-driver', 'driver.c', 'job.c', 'latency.c',
    dependencies: [dependency('popt'), threads],
  ),
  include_directories: '.',
  compile_args: bench_args,
  dependencies: threads,
)
bench_apr = dependency('apr-1', required: false, include_type: 'system')
bench_parsers = [dependency('libcjson', required: false), dependency('jansson', required: false)]

# Otherwise gcc inlines the call if it sees only one kind of resource. Other rows time it inlined.
virtual_call = bench_cxx.get_supported_arguments('-fno-devirtualize-speculatively')

# name: [source, definitions, dependencies]. One that lacks a dependency is left out.
bench_programs = {
  'gsv-arena': ['adapters/gsv_arena.c', [], [gsvheap_dep]],
  'gsv-created': ['adapters/gsv_arena.c', ['-DCREATED'], [gsvheap_dep]],
  'gsv-lane': ['adapters/gsv_arena.c', ['-DLANE'], [gsvheap_dep]],
  'gsv-shared': ['adapters/gsv_shared.c', [], [gsvheap_dep]],
  'gsv-direct': ['adapters/gsv_shared.c', ['-DDIRECT'], [gsvheap_dep]],
  'gsv-hooks': ['adapters/gsv_hooks.c', [], [gsvheap_dep]],
  'gsv-pmr': ['adapters/gsv_pmr.cpp', virtual_call, [gsvheap_dep]],
  'gsv-rolling': ['adapters/gsv_rolling.c', [], [gsvheap_dep, gsvheap_rcu_dep]],
  'gsv-memtable': ['adapters/memtable.c', ['-DROLLING'], [gsvheap_dep, gsvheap_rcu_dep]],
  'memtable': ['adapters/memtable.c', [], [urcu]],
  'gsv-parse': ['parse.c', ['-DHOOKS'], [gsvheap_dep] + bench_parsers],
  'parse': ['parse.c', [], bench_parsers],
  'libraries': ['libraries.c', [], [jobs_dep]],
  'gsv-containers': ['containers.cpp', ['-DGSV=arena'], [gsvheap_dep]],
  'gsv-shared-containers': ['containers.cpp', ['-DGSV=shared'], [gsvheap_dep]],
  'pmr-containers': ['containers.cpp', ['-DPMR'], []],
  'floor-containers': ['containers.cpp', ['-DFLOOR'], []],
  'containers': ['containers.cpp', [], []],
  'floor': ['adapters/floor.c', [], []],
  'fetch-add': ['adapters/floor.c', ['-DFETCH_ADD'], []],
  'malloc': ['adapters/malloc.c', [], []],
  'malloc-wipe': ['adapters/malloc.c', ['-DWIPE'], []],
  'obstack': ['adapters/obstack.c', [], []],
  'apr': ['adapters/apr.c', [], [bench_apr]],
  'pmr': ['adapters/pmr.cpp', [], []],
  'pmr-virtual': ['adapters/pmr.cpp', ['-DVIRTUAL'] + virtual_call, []],
  'rwlock': ['adapters/rwlock.c', [], [gsvheap_dep]],
}

bench_prefix = get_option('bench_peers')
if bench_prefix != ''
  # name: [source, definitions, libraries]
  foreach name, peer : {
    'mimalloc': ['adapters/mimalloc.c', [], ['mimalloc']],
    'mimalloc-free': ['adapters/malloc.c', ['-DMIMALLOC'], ['mimalloc']],
    'protobuf': ['adapters/protobuf.cpp', [], ['protobuf-lite']],
    'upb': ['adapters/upb.c', [], ['upb']],
    'folly': ['adapters/folly.cpp', ['-DGLOG_USE_GLOG_EXPORT'], ['folly']],
  }
    # -L, because these libraries need the prefix's newer libstdc++.
    needs = [declare_dependency(
      compile_args: ['-isystem', bench_prefix / 'include'],
      link_args: ['-L' + bench_prefix / 'lib', '-Wl,-rpath,' + bench_prefix / 'lib'],
    )]
    foreach library : peer[2]
      needs += bench_cxx.find_library(library, dirs: bench_prefix / 'lib', required: false)
    endforeach
    bench_programs += {name: [peer[0], peer[1], needs]}
  endforeach
endif

foreach name, program : bench_programs
  present = true
  foreach needed : program[2]
    present = present and needed.found()
  endforeach
  if present
    executable(name, program[0],
      c_args: program[1],
      cpp_args: program[1],
      dependencies: [program[2], bench_driver],
    )
  endif
endforeach
