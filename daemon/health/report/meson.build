daemon_sources += files(
  'json.c',
  'log.c',
  'text.c',
)
