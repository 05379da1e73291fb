daemon_sources += files(
  'bindings.c',
  'catalog.c',
  'check_device.c',
  'check_errors.c',
  'check_firmware.c',
  'check_node.c',
  'check_port.c',
  'facts.c',
  'health.c',
  'judge.c',
  'presence.c',
)
subdir('history')
subdir('report')
