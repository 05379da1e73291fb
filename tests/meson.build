# unit/test_NAME.c
unit_tests = [
  'background',
  'backoff',
  'cable_checks',
  'cadence',
  'combined',
  'config',
  'counter',
  'counter_names',
  'descriptors',
  'device_checks',
  'devlink',
  'duration',
  'error_checks',
  'ethtool',
  'event_parts',
  'events',
  'exposition',
  'firmware_health',
  'first_minutes',
  'frequencies',
  'headers',
  'history',
  'kernel_log',
  'mad',
  'mlx4',
  'nldev',
  'node_checks',
  'ofed',
  'pace',
  'pcie',
  'phy_registers',
  'port_checks',
  'privileged',
  'probe',
  'probe_loopback',
  'rate',
  'readiness',
  'readiness_checks',
  'statistics',
  'store',
  'survey',
  'text',
  'times',
  'top',
  'totals',
  'traces',
  'transceiver',
  'verdict',
  'workload',
  'yaml',
]
# fuzz/fuzz_NAME.c
fuzzers = [
  'cgroup',
  'config',
  'devlink',
  'events',
  'headers',
  'history',
  'kernel_log',
  'mad_reply',
  'nldev',
  'ofed',
  'pcie',
  'phy',
  'privileged_request',
  'sysfs',
  'totals',
  'transceiver',
  'umad_request',
  'web_config',
]

check = dependency('check', required: get_option('tests'))
if check.found()
  runner = static_library('runner', 'unit/main.c', include_directories: root, dependencies: check)
  needs = [daemon, check, cc.find_library('m')]
  foreach name : unit_tests
    program = executable('test_' + name, 'unit/test_@0@.c'.format(name), link_with: runner, dependencies: needs)
    test('test_' + name, program, timeout: 300)
  endforeach

  executable('metrics_reference', '../docs/metrics_reference.c', dependencies: daemon)
  executable('checks_reference', '../docs/checks_reference.c', dependencies: daemon)
  executable('client', 'bench/client.c', include_directories: root)
  executable('bare_server', 'bench/bare_server.c', include_directories: root, dependencies: libraries)
endif

if get_option('fuzzers')
  foreach name : fuzzers
    executable('fuzz_' + name, 'fuzz/fuzz_@0@.c'.format(name), dependencies: daemon, link_args: '-fsanitize=fuzzer')
  endforeach
endif
