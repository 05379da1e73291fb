check = dependency('check', required: get_option('tests'))
libm = cc.find_library('m')
here = meson.current_source_dir()

if check.found()
  runner = static_library('runner', 'unit/main.c', include_directories: root, dependencies: check)
  foreach source : run_command('find', here / 'unit', '-name', 'test_*.c', check: true).stdout().split()
    name = fs.stem(source)
    test(name, executable(name, source, link_with: runner, dependencies: [daemon, check, libm]), timeout: 300)
  endforeach
endif

if get_option('fuzzers')
  foreach source : run_command('find', here / 'fuzz', '-name', 'fuzz_*.c', check: true).stdout().split()
    executable(fs.stem(source), source, dependencies: daemon, link_args: '-fsanitize=fuzzer')
  endforeach
endif

if not get_option('tests').disabled()
  executable('metrics_reference', '../docs/metrics_reference.c', dependencies: daemon)
  executable('client', 'bench/client.c', include_directories: root)
  executable('bare_server', 'bench/bare_server.c', include_directories: root, dependencies: libraries)
endif
