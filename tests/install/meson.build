if not sanitized and not meson.is_cross_build()
  test('install', find_program('check'),
    args: [meson.project_source_root(), meson.project_version()],
    env: {'CC': ' '.join(cc.cmd_array())},
    suite: 'install',
    timeout: 600,
  )
endif
