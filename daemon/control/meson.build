daemon_sources += files(
  'control.c',
  'monitor.c',
)
