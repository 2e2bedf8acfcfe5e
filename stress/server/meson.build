assert(gsvheap_rcu_dep.found(), 'The server needs the rolling arena, and so liburcu')

gsv_server = executable('gsv-server', 'keys.c', 'main.c', 'metrics.c', 'request.c',
  dependencies: [
    gsvheap_rcu_dep, dependency('jansson'), dependency('libmicrohttpd'), dependency('popt'),
  ],
)

if get_option('b_sanitize') == 'none'
  test('server', files('test'), args: gsv_server, suite: 'server', timeout: 180)
endif
