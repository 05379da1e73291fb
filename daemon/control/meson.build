daemon_sources += files(
  'client.c',
  'control.c',
  'monitor.c',
  'storage.c',
)
